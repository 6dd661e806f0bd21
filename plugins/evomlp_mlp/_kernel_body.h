/* The kernel's arithmetic, in the vector extensions of GCC and Clang.
 *
 * The includer defines NAME, TARGET, LANES and the register tile, which is TILE_VECTORS vectors of
 * rows by TILE_UNITS units of a layer. A "column" is one input or unit over a block of rows, and
 * takes COLUMN vectors.
 */
#define COLUMN (BLOCK / LANES)
#define vec NAME(vec)
#define mask NAME(mask)
#define half NAME(half)
#define wide NAME(wide)
typedef float vec __attribute__((vector_size(LANES * 4), aligned(4), may_alias));
typedef int32_t mask __attribute__((vector_size(LANES * 4)));
typedef float half __attribute__((vector_size(LANES * 2)));
typedef double wide __attribute__((vector_size(LANES * 4)));

#define LOG2_E 1.44269504f
#define SPLAT(x) ((x) - (vec){0})
#define PICK(when, yes, no) ((vec)(((when) & (mask)(yes)) | (~(when) & (mask)(no))))
#define KEEP(when, x) ((vec)((when) & (mask)(x)))
#define NEGATE(when, x) ((vec)(((when) & INT32_MIN) ^ (mask)(x)))
#define ABS(x) ((vec)((mask)(x) & INT32_MAX))

/* Both give x when it is NaN. */
#if LANES == 16
#define AT_LEAST(x, low) ((vec)_mm512_max_ps(low, x))
#elif LANES == 8
#define AT_LEAST(x, low) ((vec)_mm256_max_ps(low, x))
#define AT_MOST(x, high) ((vec)_mm256_min_ps(high, x))
#else
#define AT_LEAST(x, low) PICK((x) < (low), low, x)
#define AT_MOST(x, high) PICK((x) > (high), high, x)
#endif

/* 2^f on [0, 1], minimax in relative error (8e-8), and exactly 1 at 0. */
INLINE vec NAME(exp2_fraction)(vec f) {
    return 1.0f + f * (0.693151312f + f * (0.240164444f + f * (0.055799935f +
           f * (0.00901699971f + f * 0.00186714452f))));
}

INLINE vec NAME(exp2)(vec t) {
#if LANES == 16
    return _mm512_scalef_ps(
        NAME(exp2_fraction)(_mm512_reduce_ps(t, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC)), t);
#else
    /* Adding this rounds to an integer, which is left in the low bits; -0.5 goes to 0. */
    const float shifter = 12582912.0f;
    t = AT_LEAST(t, SPLAT(-125.0f));
    t = AT_MOST(t, SPLAT(125.0f));
    vec shifted = (t - 0.5f) + shifter;
    typedef uint32_t bits __attribute__((vector_size(LANES * 4)));
    return NAME(exp2_fraction)(t - (shifted - shifter)) * (vec)(((bits)shifted + 127) << 23);
#endif
}

/* Keeps its relative accuracy as it nears 0, which a form built on tanh would lose. */
INLINE vec NAME(sigmoid)(vec z, float slant) {
    return 1.0f / (1.0f + NAME(exp2)(z * (-LOG2_E * slant)));
}

/* ln(1 + x) for x >= 0, as n ln 2 + 2 atanh(s). */
INLINE vec NAME(log1p)(vec x) {
    mask n = ((mask)(1.0f + x) - 0x3f3504f3) >> 23;
    vec f = PICK(n == 0, x, (vec)((mask)(1.0f + x) - n * (1 << 23)) - 1.0f);
    vec s = f / (2.0f + f), q = s * s;
    vec series = 2.0f + q * (2.0f / 3 + q * (2.0f / 5 + q * (2.0f / 7 + q * (2.0f / 9))));
    return __builtin_convertvector(n, vec) * 0.693147181f + s * series;
}

/* The bounds are the whole tile's, since Clang unrolls before it knows `units` and `vectors`. */
#define FOR_TILE                                                  \
    _Pragma("GCC unroll 6") for (int u = 0; u < TILE_UNITS; u++)  \
    _Pragma("GCC unroll 4") for (int v = 0; v < TILE_VECTORS; v++) if (u < units && v < vectors)

/* Computes out = weights . in + biases for one tile, which stays in registers. `units` and
 * `vectors` are constants. */
INLINE void NAME(tile)(const int units, const int vectors, const float *weights,
                       const float *biases, ptrdiff_t fan_in,
                       const vec *in, vec *out) {
    vec sums[TILE_UNITS][TILE_VECTORS];
    FOR_TILE sums[u][v] = SPLAT(biases[u]);
    ptrdiff_t i = 0;
    do {
        FOR_TILE sums[u][v] += weights[u * fan_in + i] * in[i * COLUMN + v];
    } while (++i < fan_in);
    FOR_TILE out[u * COLUMN + v] = sums[u][v];
}

INLINE void NAME(strip)(const int units, int vectors, const float *weights, const float *biases,
                        ptrdiff_t fan_in,
                        const vec *in, vec *out) {
    int v = 0;
    for (; v + TILE_VECTORS <= vectors; v += TILE_VECTORS)
        NAME(tile)(units, TILE_VECTORS, weights, biases, fan_in, in + v, out + v);
    if (vectors - v == 1) NAME(tile)(units, 1, weights, biases, fan_in, in + v, out + v);
#if TILE_VECTORS == 4
    if (vectors - v == 2) NAME(tile)(units, 2, weights, biases, fan_in, in + v, out + v);
    if (vectors - v == 3) NAME(tile)(units, 3, weights, biases, fan_in, in + v, out + v);
#endif
}

INLINE void NAME(dense)(const float *weights, ptrdiff_t fan_in, ptrdiff_t units, int vectors,
                        const vec *in, vec *out) {
    const float *biases = weights + units * fan_in;
    while (units) {
        /* The last two strips share what is left: a narrow one leaves the multipliers idle. */
        int now =
            units <= TILE_UNITS ? units : units < 2 * TILE_UNITS ? (units + 1) / 2 : TILE_UNITS;
        switch (now) {
#define STRIP(n) case n: NAME(strip)(n, vectors, weights, biases, fan_in, in, out); break;
            STRIP(1) STRIP(2) STRIP(3) STRIP(4)
#if TILE_UNITS == 6
            STRIP(5) STRIP(6)
#endif
#undef STRIP
        }
        weights += now * fan_in, biases += now, out += now * COLUMN, units -= now;
    }
}

/* Runs a statement on every vector `x` of the layer `z`. A full block is one flat loop. */
#define EACH(statement)                                                                    \
    do {                                                                                   \
        vec *end = z + units * COLUMN;                                                     \
        if (vectors == COLUMN) {                                                           \
            _Pragma("GCC unroll 4") for (vec *x = z; x < end; x++) statement;              \
        } else {                                                                           \
            for (vec *column = z; column < end; column += COLUMN)                          \
                for (vec *x = column; x < column + vectors; x++) statement;                \
        }                                                                                  \
    } while (0)

INLINE void NAME(activate)(int activation, float slant, ptrdiff_t units, int vectors, vec *z) {
    if (activation == SIGMOID) EACH(*x = NAME(sigmoid)(*x, slant));
    if (activation == TANH) EACH(*x = 2.0f * NAME(sigmoid)(*x, 2.0f) - 1.0f);
    if (activation == RELU) EACH(*x = AT_LEAST(*x, SPLAT(0.0f)));
}

/* Turns one vector of rows' logits into exp(z - top), and returns top. */
INLINE vec NAME(exponentiate)(ptrdiff_t units, vec *z) {
    vec top = z[0];
    for (ptrdiff_t u = 1; u < units; u++) top = AT_LEAST(z[u * COLUMN], top);
    for (ptrdiff_t u = 0; u < units; u++)
        z[u * COLUMN] = NAME(exp2)((z[u * COLUMN] - top) * LOG2_E);
    return top;
}

/* Sums run in float64, which loses neither the square of 1e-25 nor one row among a million. */
INLINE void NAME(add)(wide total[2], vec x, int squared) {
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
    total[0] += squared ? low * low : low;
    total[1] += squared ? high * high : high;
}

INLINE void NAME(add_error)(wide total[2], int kind, mask live, vec error) {
    if (kind == SQUARED_ERROR) NAME(add)(total, KEEP(live, error), 1);
    else NAME(add)(total, KEEP(live, ABS(error)), 0);
}

/* Adds the losses of sigmoid or linear outputs. `y` is a block's targets: a column for each output,
 * then a column of labels, which is -1 past the last row. */
INLINE void NAME(add_separate_outputs)(const struct job *job, ptrdiff_t units, int vectors,
                                       const vec *z, const vec *y,
                                       wide total[2]) {
    const vec *labels = y + units * COLUMN;
    for (; y < labels; y += COLUMN, z += COLUMN)
        for (int v = 0; v < vectors; v++) {
            mask live = labels[v] >= 0.0f;
            if (job->kind == LOG_LOSS) {
                vec against = NEGATE(labels[v] > 0.0f, z[v] * job->slant);
                vec loss = AT_LEAST(against, SPLAT(0.0f)) +
                           NAME(log1p)(NAME(exp2)(ABS(against) * -LOG2_E));
                NAME(add)(total, KEEP(live, loss), 0);
            } else if (job->output == SIGMOID) {
                /* 1 - sigmoid(z) is sigmoid(-z), which does not round to 0. */
                mask high = y[v] > 0.5f;
                vec error =
                    NAME(sigmoid)(NEGATE(high, z[v]), job->slant) - PICK(high, 1.0f - y[v], y[v]);
                NAME(add_error)(total, job->kind, live, error);
            } else {
                NAME(add_error)(total, job->kind, live, z[v] - y[v]);
            }
        }
}

INLINE void NAME(add_softmax)(int kind, ptrdiff_t units, vec *z, const vec *y, wide total[2]) {
    vec label = y[units * COLUMN], true_logit = {0}, truth = {0}, others = {0};
    for (ptrdiff_t u = 0; u < units; u++) true_logit += KEEP(label == (float)u, z[u * COLUMN]);
    vec top = NAME(exponentiate)(units, z);
    for (ptrdiff_t u = 0; u < units; u++) {
        truth += KEEP(label == (float)u, z[u * COLUMN]);
        others += KEEP(label != (float)u, z[u * COLUMN]);
    }
    if (kind == LOG_LOSS) {
        NAME(add)(total,
                  KEEP(label >= 0.0f, top - true_logit + NAME(log1p)(others + (truth - 1.0f))), 0);
        return;
    }
    vec share = 1.0f / (truth + others);
    for (ptrdiff_t u = 0; u < units; u++) {
        vec target = y[u * COLUMN];
        vec error = PICK(label == (float)u, others * share - (1.0f - target),
                         z[u * COLUMN] * share - target);
        NAME(add_error)(total, kind, label >= 0.0f, error);
    }
}

/* Counts in `tally`, lane by lane, the cells of a two-class confusion matrix. It subtracts because
 * a true comparison is -1. */
INLINE void NAME(count_two_classes)(float threshold, vec z, vec label, mask tally[4]) {
    mask yes = z >= threshold, negative = label == 0.0f, positive = label == 1.0f;
    tally[0] -= negative & ~yes, tally[1] -= negative & yes,
    tally[2] -= positive & ~yes, tally[3] -= positive & yes;
}

INLINE void NAME(count_classes)(ptrdiff_t units, const vec *z, vec label, double *counts) {
    vec top = z[0], choice = {0};
    for (ptrdiff_t u = 1; u < units; u++) {
        choice = PICK(z[u * COLUMN] > top, SPLAT((float)u), choice);
        top = AT_LEAST(z[u * COLUMN], top);
    }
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

/* Returns the output layer's logits for one block of rows. */
INLINE vec *NAME(forward)(const struct job *job, const float *weights, int vectors, const vec *in) {
    for (ptrdiff_t layer = 0;; layer++) {
        ptrdiff_t fan_in = job->sizes[layer], units = job->sizes[layer + 1];
        vec *out = (vec *)job->scratch[layer & 1];
        NAME(dense)(weights, fan_in, units, vectors, in, out);
        if (layer + 1 == job->layers) return out;
        NAME(activate)(job->hidden, job->slant, units, vectors, out);
        weights += units * (fan_in + 1), in = out;
    }
}

INLINE void NAME(score_network)(const struct job *job, ptrdiff_t network, ptrdiff_t first,
                                ptrdiff_t last) {
    ptrdiff_t outputs = job->sizes[job->layers], stride = (job->rows + BLOCK - 1) / BLOCK * COLUMN;
    double *counts =
        job->kind == CONFUSION ? (double *)job->results + network * job->classes * job->classes
                               : NULL;
    wide total[2] = {{0}};
    mask tally[4] = {{0}};
    for (ptrdiff_t block = first; block < last; block++) {
        ptrdiff_t rows_left = job->rows - block * BLOCK;
        int vectors = rows_left >= BLOCK ? COLUMN : (rows_left + LANES - 1) / LANES;
        const vec *in = (const vec *)job->inputs + block * job->sizes[0] * COLUMN;
        const vec *y = (const vec *)job->targets + block * (outputs + 1) * COLUMN;
        vec *z = NAME(forward)(job, job->points + network * job->dimension, vectors, in);
        if (job->kind == OUTPUTS)
            NAME(write_outputs)(job, outputs, vectors, z,
                                (vec *)job->results + network * outputs * stride + block * COLUMN,
                                stride);
        else if (counts && outputs == 1)
            for (int v = 0; v < vectors; v++)
                NAME(count_two_classes)(job->threshold, z[v], y[COLUMN + v], tally);
        else if (counts)
            for (int v = 0; v < vectors; v++)
                NAME(count_classes)(outputs, z + v, y[outputs * COLUMN + v], counts);
        else if (job->output == SOFTMAX)
            for (int v = 0; v < vectors; v++)
                NAME(add_softmax)(job->kind, outputs, z + v, y + v, total);
        else
            NAME(add_separate_outputs)(job, outputs, vectors, z, y, total);
    }
    if (counts && outputs == 1) {
        for (int cell = 0; cell < 4; cell++) {
            int32_t count = 0;
            for (int lane = 0; lane < LANES; lane++) count += tally[cell][lane];
            counts[cell] += count;
        }
    } else if (!counts && job->kind != OUTPUTS) {
        wide both = total[0] + total[1];
        double sum = 0;
        for (int lane = 0; lane < LANES / 2; lane++) sum += both[lane];
        ((double *)job->results)[network] += sum;
    }
}

static TARGET void NAME(run)(const struct job *given) {
    const struct job job = *given; /* a copy that no store can alias */
    ptrdiff_t blocks = (job.rows + BLOCK - 1) / BLOCK;
    ptrdiff_t step = 1 + CACHED_INPUT_BYTES / (job.sizes[0] * (ptrdiff_t)(BLOCK * sizeof(float)));
    for (ptrdiff_t first = 0; first < blocks; first += step)
        for (ptrdiff_t network = 0; network < job.networks; network++)
            NAME(score_network)(&job, network, first,
                                first + step < blocks ? first + step : blocks);
}

#undef NAME
#undef TARGET
#undef LANES
#undef TILE_VECTORS
#undef TILE_UNITS
#undef AT_LEAST
#undef AT_MOST
