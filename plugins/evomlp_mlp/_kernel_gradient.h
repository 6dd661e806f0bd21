/* One network's sum and its gradient, by backpropagation. losses.py has the same formulas.
 *
 * The rows are taken a "page" of blocks at a time. The page keeps every unit's value for each of
 * its rows. On the way back, the derivative of the sum at a unit (its "delta") replaces its value.
 */

/* Is the derivative of a squared or an absolute error. */
INLINE vec NAME(error_slope)(int kind, vec error) {
    if (kind == SQUARED_ERROR) return 2.0f * error;
    return KEEP(error != 0.0f, NEGATE(error < 0.0f, SPLAT(1.0f)));
}

/* Returns the delta of a sigmoid or linear output. */
INLINE vec NAME(separate_delta)(const struct job *job, vec z, vec y, vec label) {
    if (job->output == LINEAR) return NAME(error_slope)(job->kind, z - y);
    if (job->kind == LOG_LOSS)
        return NEGATE(label > 0.0f, NAME(sigmoid)(NEGATE(label > 0.0f, z), job->slant)) * job->slant;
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

INLINE void NAME(output_deltas)(const struct job *job, int vectors, vec *z, const vec *y) {
    for (int v = 0; v < vectors; v++) {
        vec label = y[job->outputs * COLUMN + v];
        if (job->output == SOFTMAX) NAME(softmax_deltas)(job->kind, job->outputs, z + v, y + v);
        for (ptrdiff_t i = v; i < job->outputs * COLUMN; i += COLUMN) {
            if (job->output != SOFTMAX) z[i] = NAME(separate_delta)(job, z[i], y[i], label);
            z[i] = KEEP(label >= 0.0f, z[i]);
        }
    }
}

/* Replaces the values of a hidden layer by its deltas, given those of the next layer. */
INLINE void NAME(hidden_deltas)(const struct job *job, const float *weights, ptrdiff_t fan_in,
                                ptrdiff_t units, int vectors, const vec *deltas, vec *values) {
    for (ptrdiff_t i = 0; i < fan_in; i++, values += COLUMN) {
        vec pulls[COLUMN] = {{0}};
        for (ptrdiff_t u = 0; u < units; u++)
            _Pragma("GCC unroll 16") for (int v = 0; v < COLUMN; v++)
                if (v < vectors) pulls[v] += weights[u * fan_in + i] * deltas[u * COLUMN + v];
        _Pragma("GCC unroll 16") for (int v = 0; v < COLUMN; v++) {
            if (v >= vectors) break;
            vec x = values[v];
            if (job->hidden == SIGMOID) pulls[v] *= job->slant * x * (1.0f - x);
            if (job->hidden == TANH) pulls[v] *= 1.0f - x * x;
            if (job->hidden == RELU) pulls[v] = KEEP(x > 0.0f, pulls[v]);
            values[v] = pulls[v];
        }
    }
}

/* Some columns of a page. Those of the next block are `stride` vectors further on. */
#define panel NAME(panel)
struct panel {
    const vec *first;
    ptrdiff_t stride;
};

/* Adds to the gradient of a tile of weights the products of its deltas and inputs over the page.
 * `units` and `inputs` are constants. */
#define TILE_INPUTS 3
#define TILE_DELTAS (LANES == 16 ? 6 : 4)
#define FOR_WEIGHTS                                               \
    _Pragma("GCC unroll 6") for (int u = 0; u < TILE_DELTAS; u++) \
    _Pragma("GCC unroll 3") for (int i = 0; i < TILE_INPUTS; i++) if (u < units && i < inputs)
INLINE void NAME(weight_tile)(const int units, const int inputs, struct panel deltas,
                              struct panel in, ptrdiff_t vectors, ptrdiff_t fan_in,
                              double *gradient) {
    vec sums[TILE_DELTAS][TILE_INPUTS];
    FOR_WEIGHTS sums[u][i] = SPLAT(0.0f);
    for (; vectors > 0; vectors -= COLUMN, deltas.first += deltas.stride, in.first += in.stride)
        _Pragma("GCC unroll 1") for (ptrdiff_t v = 0; v < LESSER(vectors, COLUMN); v++)
            FOR_WEIGHTS sums[u][i] += deltas.first[u * COLUMN + v] * in.first[i * COLUMN + v];
    FOR_WEIGHTS gradient[u * fan_in + i] += NAME(sum_of_lanes)(sums[u][i]);
}

INLINE void NAME(weight_strip)(const int units, struct panel deltas, struct panel in,
                               ptrdiff_t vectors, ptrdiff_t fan_in, double *gradient) {
    ptrdiff_t i = 0;
    for (; i + TILE_INPUTS <= fan_in; i += TILE_INPUTS, in.first += TILE_INPUTS * COLUMN)
        NAME(weight_tile)(units, TILE_INPUTS, deltas, in, vectors, fan_in, gradient + i);
    for (; i < fan_in; i++, in.first += COLUMN)
        NAME(weight_tile)(units, 1, deltas, in, vectors, fan_in, gradient + i);
}

/* Adds a page's share to the gradient of one layer's weights and biases. */
INLINE void NAME(layer_gradient)(ptrdiff_t fan_in, ptrdiff_t units, struct panel deltas,
                                 struct panel in, ptrdiff_t vectors, double *gradient) {
    for (ptrdiff_t u = 0; u < units; u++) {
        vec sum = {0};
        for (size_t v = 0; v < (size_t)vectors; v++)
            sum += deltas.first[v / COLUMN * deltas.stride + u * COLUMN + v % COLUMN];
        gradient[units * fan_in + u] += NAME(sum_of_lanes)(sum);
    }
    while (units) {
        int now = units >= TILE_DELTAS ? TILE_DELTAS : units >= 4 ? 4 : units >= 2 ? 2 : 1;
        if (now == TILE_DELTAS)
            NAME(weight_strip)(TILE_DELTAS, deltas, in, vectors, fan_in, gradient);
        else if (now == 4) NAME(weight_strip)(4, deltas, in, vectors, fan_in, gradient);
        else if (now == 2) NAME(weight_strip)(2, deltas, in, vectors, fan_in, gradient);
        else NAME(weight_strip)(1, deltas, in, vectors, fan_in, gradient);
        deltas.first += now * COLUMN, gradient += now * fan_in, units -= now;
    }
}

/* Fills one block of the page with the hidden values and the outputs' deltas. */
INLINE void NAME(forward_and_keep)(const struct job *job, ptrdiff_t block, vec *out,
                                   struct total *sum) {
    int vectors = NAME(vectors_in)(job, block);
    const float *weights = job->points;
    const vec *in = (const vec *)job->inputs + block * job->sizes[0] * COLUMN;
    const vec *y = (const vec *)job->targets + block * (job->outputs + 1) * COLUMN;
    for (ptrdiff_t layer = 0;; layer++) {
        ptrdiff_t fan_in = job->sizes[layer], units = job->sizes[layer + 1];
        NAME(dense)(weights, fan_in, units, vectors, in, out);
        if (layer + 1 == job->layers) break;
        NAME(activate)(job->hidden, job->slant, units, vectors, out);
        weights += units * (fan_in + 1), in = out, out += units * COLUMN;
    }
    NAME(add_losses)(job, vectors, out, y, sum);
    NAME(output_deltas)(job, vectors, out, y);
}

INLINE void NAME(backward)(const struct job *job, ptrdiff_t first, ptrdiff_t last, vec *page) {
    ptrdiff_t stride = job->units * COLUMN, offset = job->dimension;
    ptrdiff_t vectors = (last - 1 - first) * COLUMN + NAME(vectors_in)(job, last - 1);
    vec *deltas = page + stride - job->outputs * COLUMN;
    for (ptrdiff_t layer = job->layers - 1;; layer--) {
        ptrdiff_t fan_in = job->sizes[layer], units = job->sizes[layer + 1];
        struct panel in = {(const vec *)job->inputs + first * fan_in * COLUMN, fan_in * COLUMN};
        if (layer) in = (struct panel){deltas - fan_in * COLUMN, stride};
        offset -= units * (fan_in + 1);
        NAME(layer_gradient)(fan_in, units, (struct panel){deltas, stride}, in, vectors,
                             (double *)job->results + offset);
        if (!layer) return;
        for (ptrdiff_t block = first; block < last; block++) {
            vec *of_block = deltas + (block - first) * stride;
            NAME(hidden_deltas)(job, job->points + offset, fan_in, units,
                                NAME(vectors_in)(job, block), of_block, of_block - fan_in * COLUMN);
        }
        deltas -= fan_in * COLUMN;
    }
}

/* Adds the gradient to the results, and returns the sum. */
static TARGET double NAME(gradient)(const struct job *given) {
    const struct job job = *given;
    vec *page = (vec *)job.scratch[0];
    struct total sum = {0};
    for (ptrdiff_t first = 0; first < job.blocks; first += job.page_blocks) {
        ptrdiff_t last = LESSER(first + job.page_blocks, job.blocks);
        for (ptrdiff_t block = first; block < last; block++)
            NAME(forward_and_keep)(&job, block, page + (block - first) * job.units * COLUMN, &sum);
        NAME(backward)(&job, first, last, page);
    }
    return NAME(exact_value)(&sum);
}
