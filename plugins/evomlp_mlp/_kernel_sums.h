/* Turns one block's logits into outputs, losses or counts. */

/* A sum of losses, lane by lane. An exact one runs in float64, which loses neither the square of
 * 1e-25 nor one row among a million. A rough one, in float32, is enough to tell a loser. */
#define total NAME(total)
struct total {
    int is_rough;
    vec rough;
    wide exact[2];
};

INLINE void NAME(add)(struct total *sum, vec x, int squared) {
    if (sum->is_rough) {
        if (squared) x *= x;
        sum->rough += x;
        return;
    }
    half halves[2];
    memcpy(halves, &x, sizeof x);
#if LANES == 16
    wide low = _mm512_cvtps_pd(halves[0]), high = _mm512_cvtps_pd(halves[1]);
#elif LANES == 8
    wide low = _mm256_cvtps_pd(halves[0]), high = _mm256_cvtps_pd(halves[1]);
#else
    wide low = __builtin_convertvector(halves[0], wide),
         high = __builtin_convertvector(halves[1], wide);
#endif
    sum->exact[0] += squared ? low * low : low;
    sum->exact[1] += squared ? high * high : high;
}

INLINE double NAME(exact_value)(const struct total *sum) {
    wide both = sum->exact[0] + sum->exact[1];
    double value = 0;
    for (int lane = 0; lane < LANES / 2; lane++) value += both[lane];
    return value;
}

INLINE void NAME(add_error)(struct total *sum, int kind, mask live, vec error) {
    if (kind == SQUARED_ERROR) NAME(add)(sum, KEEP(live, error), 1);
    else NAME(add)(sum, KEEP(live, ABS(error)), 0);
}

/* Is sigmoid(z) - y, negated where y is above a half: 1 - sigmoid(z) is sigmoid(-z), which does
 * not round to 0. */
INLINE vec NAME(mirrored_error)(vec z, vec y, float slant) {
    mask high = y > 0.5f;
    return NAME(sigmoid)(NEGATE(high, z), slant) - PICK(high, 1.0f - y, y);
}

/* Adds the losses of sigmoid or linear outputs. `y` is the block's targets. */
INLINE void NAME(add_separate_outputs)(const struct job *job, ptrdiff_t units, int vectors,
                                       const vec *z, const vec *y, struct total *sum) {
    const vec *labels = y + units * COLUMN;
    for (; y < labels; y += COLUMN, z += COLUMN)
        for (int v = 0; v < vectors; v++) {
            mask live = labels[v] >= 0.0f;
            if (job->kind == LOG_LOSS) {
                vec against = NEGATE(labels[v] > 0.0f, z[v] * job->slant);
                vec loss = AT_LEAST(against, SPLAT(0.0f)) +
                           NAME(log1p)(NAME(exp2)(ABS(against) * -LOG2_E));
                NAME(add)(sum, KEEP(live, loss), 0);
            } else if (job->output == SIGMOID) {
                NAME(add_error)(sum, job->kind, live, NAME(mirrored_error)(z[v], y[v], job->slant));
            } else {
                NAME(add_error)(sum, job->kind, live, z[v] - y[v]);
            }
        }
}

/* Turns one vector of rows' logits into exp(z - top), and returns top. */
INLINE vec NAME(exponentiate)(ptrdiff_t units, vec *z) {
    vec top = z[0];
    for (ptrdiff_t u = 1; u < units; u++) top = AT_LEAST(z[u * COLUMN], top);
    for (ptrdiff_t u = 0; u < units; u++)
        z[u * COLUMN] = NAME(exp2)((z[u * COLUMN] - top) * LOG2_E);
    return top;
}

/* Adds the losses of one vector of rows, and leaves exp(z - top) in `z`. */
INLINE void NAME(add_softmax)(int kind, ptrdiff_t units, vec *z, const vec *y, struct total *sum) {
    vec label = y[units * COLUMN], true_logit = {0}, truth = {0}, others = {0};
    for (ptrdiff_t u = 0; u < units; u++) true_logit += KEEP(label == (float)u, z[u * COLUMN]);
    vec top = NAME(exponentiate)(units, z);
    for (ptrdiff_t u = 0; u < units; u++) {
        truth += KEEP(label == (float)u, z[u * COLUMN]);
        others += KEEP(label != (float)u, z[u * COLUMN]);
    }
    if (kind == LOG_LOSS) {
        NAME(add)(sum,
                  KEEP(label >= 0.0f, top - true_logit + NAME(log1p)(others + (truth - 1.0f))), 0);
        return;
    }
    vec share = 1.0f / (truth + others);
    for (ptrdiff_t u = 0; u < units; u++) {
        vec target = y[u * COLUMN];
        vec error = PICK(label == (float)u, others * share - (1.0f - target),
                         z[u * COLUMN] * share - target);
        NAME(add_error)(sum, kind, label >= 0.0f, error);
    }
}

/* Adds the losses of any kind but CONFUSION. */
INLINE void NAME(add_losses)(const struct job *job, int vectors, vec *z, const vec *y,
                             struct total *sum) {
    if (job->output != SOFTMAX) NAME(add_separate_outputs)(job, job->outputs, vectors, z, y, sum);
    else
        for (int v = 0; v < vectors; v++)
            NAME(add_softmax)(job->kind, job->outputs, z + v, y + v, sum);
}

/* Counts in `tally`, lane by lane, the cells of a two-class confusion matrix. It subtracts because
 * a true comparison is -1. */
INLINE void NAME(count_two_classes)(float threshold, vec z, vec label, mask tally[4]) {
    mask yes = z >= threshold, negative = label == 0.0f, positive = label == 1.0f;
    tally[0] -= negative & ~yes, tally[1] -= negative & yes,
    tally[2] -= positive & ~yes, tally[3] -= positive & yes;
}

/* Returns the number of the first of the largest logits. */
INLINE vec NAME(chosen_class)(ptrdiff_t units, const vec *z) {
    vec top = z[0], choice = {0};
    for (ptrdiff_t u = 1; u < units; u++) {
        choice = PICK(z[u * COLUMN] > top, SPLAT((float)u), choice);
        top = AT_LEAST(z[u * COLUMN], top);
    }
    return choice;
}

INLINE void NAME(count_classes)(ptrdiff_t units, const vec *z, vec label, double *counts) {
    vec choice = NAME(chosen_class)(units, z);
    for (int lane = 0; lane < LANES; lane++)
        if (label[lane] >= 0 && label[lane] < units)
            counts[(ptrdiff_t)label[lane] * units + (ptrdiff_t)choice[lane]]++;
}

INLINE void NAME(write_outputs)(const struct job *job, ptrdiff_t units, int vectors, vec *z,
                                vec *out, ptrdiff_t stride) {
    NAME(activate)(job->output, job->slant, units, vectors, z);
    for (int v = 0; v < vectors; v++) {
        vec share = SPLAT(1.0f);
        if (job->output == SOFTMAX) {
            vec sum = {0};
            NAME(exponentiate)(units, z + v);
            for (ptrdiff_t u = 0; u < units; u++) sum += z[u * COLUMN + v];
            share /= sum;
        }
        for (ptrdiff_t u = 0; u < units; u++) out[u * stride + v] = z[u * COLUMN + v] * share;
    }
}
