/* One network's sum and its gradient, by backpropagation. losses.py has the same formulas.
 *
 * The rows are taken a "page" of slots at a time, for which the forward pass leaves every unit's
 * value in the scratch memory. On the way back, the derivative of the sum at a unit (its "delta")
 * replaces its value.
 */

/* Is the derivative of a squared or an absolute error. */
INLINE vec NAME(error_slope)(int kind, vec error) {
    if (kind == SQUARED_ERROR) return 2.0f * error;
    return KEEP(error != 0.0f, NEGATE(error < 0.0f, SPLAT(1.0f)));
}

/* Returns the delta of a sigmoid or linear output. */
INLINE vec NAME(separate_delta)(const struct job *job, vec z, vec y, vec label) {
    if (job->output == LINEAR) return NAME(error_slope)(job->kind, z - y);
    mask positive = label > 0.0f;
    if (job->kind == LOG_LOSS)
        return NEGATE(positive, NAME(sigmoid)(NEGATE(positive, z), job->slant)) * job->slant;
    vec error = NEGATE(y > 0.5f, NAME(mirrored_error)(z, y, job->slant));
    /* The derivative s (1 - s) is symmetric, and the smaller of s and 1 - s does not round. */
    vec smaller = NAME(sigmoid)(-ABS(z), job->slant);
    return NAME(error_slope)(job->kind, error) * (job->slant * smaller * (1.0f - smaller));
}

/* Turns the exponentials that `add_softmax` left in `z` into deltas. */
INLINE void NAME(softmax_deltas)(int kind, ptrdiff_t units, vec *z, const vec *y) {
    vec label = y[units * COLUMN], truth = {0}, others = {0}, mean_slope = {0};
    for (ptrdiff_t u = 0; u < units; u++) {
        truth += KEEP(label == (float)u, z[u * COLUMN]);
        others += KEEP(label != (float)u, z[u * COLUMN]);
    }
    vec share = 1.0f / (truth + others);
#define OUTPUT (z[u * COLUMN] * share)
#define ERROR(target) PICK(label == (float)u, (1.0f - (target)) - others * share, OUTPUT - (target))
    if (kind == LOG_LOSS) {
        for (ptrdiff_t u = 0; u < units; u++)
            z[u * COLUMN] = PICK(label == (float)u, -others * share, OUTPUT);
        return;
    }
    for (ptrdiff_t u = 0; u < units; u++)
        mean_slope += NAME(error_slope)(kind, ERROR(y[u * COLUMN])) * OUTPUT;
    for (ptrdiff_t u = 0; u < units; u++)
        z[u * COLUMN] = OUTPUT * (NAME(error_slope)(kind, ERROR(y[u * COLUMN])) - mean_slope);
#undef OUTPUT
#undef ERROR
}

INLINE void NAME(output_deltas)(const struct job *job, vec *z, const vec *y) {
    for (int v = 0; v < COLUMN; v++) {
        vec label = y[job->outputs * COLUMN + v];
        if (job->output == SOFTMAX) NAME(softmax_deltas)(job->kind, job->outputs, z + v, y + v);
        for (ptrdiff_t i = v; i < job->outputs * COLUMN; i += COLUMN) {
            if (job->output != SOFTMAX) z[i] = NAME(separate_delta)(job, z[i], y[i], label);
            z[i] = KEEP(label >= 0.0f, z[i]);
        }
    }
}

/* Replaces one block's values of a hidden layer by its deltas, given those of the next layer. */
INLINE void NAME(hidden_deltas)(const struct job *job, struct layer next, const vec *deltas,
                                vec *values) {
    const float *weights = job->points + next.offset;
    for (ptrdiff_t i = 0; i < next.fan_in; i++, values += COLUMN) {
        vec pulls[COLUMN] = {{0}};
        for (ptrdiff_t u = 0; u < next.units; u++)
            for (int v = 0; v < COLUMN; v++)
                pulls[v] += weights[u * next.fan_in + i] * deltas[u * COLUMN + v];
        for (int v = 0; v < COLUMN; v++) {
            vec x = values[v];
            if (job->hidden == SIGMOID) pulls[v] *= job->slant * x * (1.0f - x);
            if (job->hidden == TANH) pulls[v] *= 1.0f - x * x;
            if (job->hidden == RELU) pulls[v] = KEEP(x > 0.0f, pulls[v]);
            values[v] = pulls[v];
        }
    }
}

/* Adds to the gradient of a tile of weights the products of its deltas and inputs over the page.
 * `units` and `inputs` are constants. */
#define TILE_INPUTS 3
#define TILE_DELTAS (LANES == 16 ? 6 : 4)
#define FOR_WEIGHTS                                               \
    _Pragma("GCC unroll 6") for (int u = 0; u < TILE_DELTAS; u++) \
    _Pragma("GCC unroll 3") for (int i = 0; i < TILE_INPUTS; i++) if (u < units && i < inputs)
INLINE void NAME(weight_tile)(const int units, const int inputs, struct layer layer, int count,
                              const vec *deltas, const vec *in, double *gradient) {
    vec sums[TILE_DELTAS][TILE_INPUTS];
    FOR_WEIGHTS sums[u][i] = SPLAT(0.0f);
    for (int s = 0; s < count; s++, deltas += layer.units * COLUMN, in += layer.fan_in * COLUMN)
        _Pragma("GCC unroll 1") for (int v = 0; v < COLUMN; v++)
            FOR_WEIGHTS sums[u][i] += deltas[u * COLUMN + v] * in[i * COLUMN + v];
    FOR_WEIGHTS gradient[u * layer.fan_in + i] += NAME(sum_of_lanes)(sums[u][i]);
}

INLINE void NAME(weight_strip)(const int units, struct layer layer, int count, const vec *deltas,
                               const vec *in, double *gradient) {
    ptrdiff_t i = 0;
    for (; i + TILE_INPUTS <= layer.fan_in; i += TILE_INPUTS)
        NAME(weight_tile)(units, TILE_INPUTS, layer, count, deltas, in + i * COLUMN, gradient + i);
    for (; i < layer.fan_in; i++)
        NAME(weight_tile)(units, 1, layer, count, deltas, in + i * COLUMN, gradient + i);
}

/* Adds a page's share to the gradient of one layer's weights and biases. */
INLINE void NAME(layer_gradient)(struct layer layer, int count, const vec *deltas, const vec *in,
                                 double *gradient) {
    for (ptrdiff_t u = 0; u < layer.units; u++) {
        vec sum = {0};
        for (const vec *d = deltas + u * COLUMN; d < deltas + count * layer.units * COLUMN;
             d += layer.units * COLUMN)
            sum += d[0] + d[1];
        gradient[layer.units * layer.fan_in + u] += NAME(sum_of_lanes)(sum);
    }
    for (ptrdiff_t left = layer.units, now; left; left -= now) {
        now = left >= TILE_DELTAS ? TILE_DELTAS : left >= 4 ? 4 : left >= 2 ? 2 : 1;
        if (now == TILE_DELTAS) NAME(weight_strip)(TILE_DELTAS, layer, count, deltas, in, gradient);
        else if (now == 4) NAME(weight_strip)(4, layer, count, deltas, in, gradient);
        else if (now == 2) NAME(weight_strip)(2, layer, count, deltas, in, gradient);
        else NAME(weight_strip)(1, layer, count, deltas, in, gradient);
        deltas += now * COLUMN, gradient += now * layer.fan_in;
    }
}

/* Goes from the outputs' deltas back to the page's inputs. */
INLINE void NAME(backward)(const struct job *job, int count, const vec *inputs, vec *deltas) {
    for (ptrdiff_t depth = job->layers - 1, end = job->dimension;; depth--) {
        struct layer layer = {0, job->sizes[depth], job->sizes[depth + 1]};
        end = layer.offset = end - layer.units * (layer.fan_in + 1);
        vec *before = depth ? deltas - count * layer.fan_in * COLUMN : NULL;
        NAME(layer_gradient)(layer, count, deltas, depth ? before : inputs,
                             (double *)job->results + layer.offset);
        if (!depth) return;
        for (int s = 0; s < count; s++)
            NAME(hidden_deltas)(job, layer, deltas + s * layer.units * COLUMN,
                                before + s * layer.fan_in * COLUMN);
        deltas = before;
    }
}

/* Adds the gradient to the results, and returns the sum. */
static TARGET double NAME(gradient)(const struct job *given) {
    const struct job job = *given;
    struct total sum = {0};
    for (ptrdiff_t first = 0; first < job.blocks; first += job.slots) {
        struct slot slots[MOST_SLOTS];
        int count = LESSER(job.slots, job.blocks - first);
        for (int s = 0; s < count; s++) slots[s] = NAME(slot_of)(&job, 0, first + s);
        vec *logits = NAME(forward)(&job, slots, count, COLUMN), *z = logits;
        for (int s = 0; s < count; s++, z += job.outputs * COLUMN) {
            NAME(add_losses)(&job, COLUMN, z, NAME(targets_of)(&job, first + s), &sum);
            NAME(output_deltas)(&job, z, NAME(targets_of)(&job, first + s));
        }
        NAME(backward)(&job, count, (const vec *)NAME(slot_of)(&job, 0, first).inputs, logits);
    }
    return NAME(exact_value)(&sum);
}
