/* A perceptron's loss and gradient on some rows.
 *
 * Units lie in the vector lanes, so that any rows can make a batch. Every matrix has its rows
 * padded to a multiple of PADDING. On the way back, a unit's delta replaces its value.
 */
#define AT(pointer) (*(vec *)(pointer))
#define FOR_LANES(i, count) for (ptrdiff_t i = 0; i < (count); i += LANES)

/* The product out = start + left x right. The left matrix has any two strides, so it may be a
 * transpose. A `start_stride` of 0 gives every row the same start, and a NULL `start` gives none. */
#define product NAME(product)
struct product {
    const float *left, *right, *start;
    float *out;
    ptrdiff_t left_stride, inner_stride, start_stride, inner, columns;
};

/* `rows` and `vectors` are constants, so that the sums stay in registers. */
#define FOR_TILE                                        \
    _Pragma("GCC unroll 6") for (int r = 0; r < 6; r++) \
    _Pragma("GCC unroll 2") for (int v = 0; v < 2; v++) if (r < rows && v < vectors)
INLINE void NAME(tile)(const int rows, const int vectors, struct product p, ptrdiff_t row,
                       ptrdiff_t column) {
    const ptrdiff_t stride = PADDED(p.columns);
    const float *left = p.left + row * p.left_stride, *right = p.right + column;
    vec sums[6][2];
    FOR_TILE sums[r][v] = SPLAT(0.0f);
    if (p.start) FOR_TILE sums[r][v] = AT(p.start + (row + r) * p.start_stride + column + v * LANES);
    for (ptrdiff_t k = 0; k < p.inner; k++, left += p.inner_stride, right += stride)
        FOR_TILE sums[r][v] = FMA(SPLAT(left[r * p.left_stride]), AT(right + v * LANES), sums[r][v]);
    FOR_TILE AT(p.out + (row + r) * stride + column + v * LANES) = sums[r][v];
}

INLINE void NAME(strip)(const int rows, struct product p, ptrdiff_t row) {
    ptrdiff_t column = 0;
    for (; column + LANES < p.columns; column += 2 * LANES) NAME(tile)(rows, 2, p, row, column);
    if (column < p.columns) NAME(tile)(rows, 1, p, row, column);
}

static __attribute__((noinline)) TARGET void NAME(multiply)(ptrdiff_t rows, struct product p) {
    ptrdiff_t row = 0;
    for (; row + 6 <= rows; row += 6) NAME(strip)(6, p, row);
    if (row + 4 <= rows) NAME(strip)(4, p, row), row += 4;
    if (row + 2 <= rows) NAME(strip)(2, p, row), row += 2;
    if (row < rows) NAME(strip)(1, p, row);
}

/* Writes the features of a page's rows. Each is one input, clipped, centred and scaled. */
INLINE void NAME(features)(const struct job *job, const int32_t *rows, int count) {
    const ptrdiff_t features = job->sizes[0], stride = PADDED(features);
    const float *lows = job->ramps, *highs = lows + stride, *factors = highs + stride;
    const int32_t *sources = job->sources;
    for (int r = 0; r < count; r++) {
        const float *inputs = job->data + rows[r] * job->inputs;
        float *out = job->values[0] + r * stride;
        for (ptrdiff_t i = 0; i < features; i++) out[i] = inputs[sources[i]];
    }
    FOR_LANES(i, features) {
        vec low = AT(lows + i), high = AT(highs + i), factor = AT(factors + i);
        vec middle = 0.5f * (low + high);
        for (float *out = job->values[0] + i; out < job->values[0] + count * stride; out += stride) {
            vec x = AT_LEAST(AT(out), low);
            AT(out) = (PICK(x > high, high, x) - middle) * factor;
        }
    }
}

/* Turns a hidden layer's sums into values, and keeps their slopes. `activation` is a constant. */
INLINE void NAME(activate)(const int activation, const struct job *job, int depth, int count,
                           uint32_t seed) {
    const ptrdiff_t units = job->sizes[depth], stride = PADDED(units);
    for (int r = 0; r < count; r++) {
        float *values = job->values[depth] + r * stride, *slopes = job->slopes[depth] + r * stride;
        const float *kept = job->masks;
        if (kept) {
            uint32_t hash = ((seed + r) * MOST_LAYERS + depth) * 2654435761u;
            kept += (uint64_t)hash * job->mask_starts >> 32;
        }
        FOR_LANES(u, units) {
            vec z = AT(values + u), value, slope;
            if (activation == RELU) {
                value = KEEP(z > 0.0f, z), slope = KEEP(z > 0.0f, SPLAT(1.0f));
            } else if (activation == TANH) {
                value = 2.0f * NAME(sigmoid)(z, 2.0f) - 1.0f, slope = 1.0f - value * value;
            } else {
                vec s = NAME(sigmoid)(z, 1.0f);
                value = s;
                if (activation == SILU) value *= z;
                slope = value * (1.0f - s);
                if (activation == SILU) slope += s;
            }
            if (kept) value *= AT(kept + u), slope *= AT(kept + u);
            AT(values + u) = value, AT(slopes + u) = slope;
        }
    }
}

/* Multiplies each feature's weights by its gate. The biases follow them. */
INLINE void NAME(apply_gates)(const struct job *job, const float *point) {
    const ptrdiff_t stride = PADDED(job->sizes[1]);
    const float *gates = point + job->offsets[job->layers];
    for (ptrdiff_t i = 0; i <= job->sizes[0]; i++) {
        float gate = i < job->sizes[0] ? gates[job->gate_of[i]] : 1.0f;
        FOR_LANES(u, stride) AT(job->gated + i * stride + u) = gate * AT(point + i * stride + u);
    }
}

static TARGET void NAME(forward)(const struct job *job, const float *point, const int32_t *rows,
                                 int count, uint32_t seed) {
    NAME(features)(job, rows, count);
    for (int depth = 1; depth <= job->layers; depth++) {
        const ptrdiff_t fan_in = job->sizes[depth - 1], units = job->sizes[depth];
        const float *weights = depth == 1 ? job->gated : point + job->offsets[depth - 1];
        NAME(multiply)(count, (struct product){
            .left = job->values[depth - 1], .left_stride = PADDED(fan_in), .inner_stride = 1,
            .right = weights, .start = weights + fan_in * PADDED(units),
            .out = job->values[depth], .inner = fan_in, .columns = units});
        if (depth == job->layers) return;
        if (job->activation == RELU) NAME(activate)(RELU, job, depth, count, seed);
        if (job->activation == SILU) NAME(activate)(SILU, job, depth, count, seed);
        if (job->activation == TANH) NAME(activate)(TANH, job, depth, count, seed);
        if (job->activation == SIGMOID) NAME(activate)(SIGMOID, job, depth, count, seed);
    }
}

/* Returns the losses of a vector of rows, and replaces their logits `z` by the derivatives. */
INLINE vec NAME(losses)(int loss, ptrdiff_t outputs, float *z, const float *y) {
#define FOR_OUTPUTS for (ptrdiff_t o = 0; o < outputs * PAGE_ROWS; o += PAGE_ROWS)
    vec losses = {0};
    if (loss == SQUARED) {
        FOR_OUTPUTS AT(z + o) -= AT(y + o), losses += 0.5f * AT(z + o) * AT(z + o);
    } else if (loss == LOGISTIC) {
        FOR_OUTPUTS {
            vec logit = AT(z + o);
            losses += KEEP(logit > 0.0f, logit) - AT(y + o) * logit +
                      NAME(log1p)(NAME(exp2)(-LOG2_E * ABS(logit)));
            AT(z + o) = NAME(sigmoid)(logit, 1.0f) - AT(y + o);
        }
    } else {
        vec top = AT(z), sum = {0};
        FOR_OUTPUTS top = AT_LEAST(AT(z + o), top);
        FOR_OUTPUTS {
            losses += AT(y + o) * (top - AT(z + o));
            sum += AT(z + o) = NAME(exp2)(LOG2_E * (AT(z + o) - top));
        }
        losses += NAME(log1p)(AT_LEAST(sum - 1.0f, SPLAT(0.0f)));
        FOR_OUTPUTS AT(z + o) = AT(z + o) / sum - AT(y + o);
    }
    return losses;
#undef FOR_OUTPUTS
}

/* Returns a page's weighted loss, and leaves the output layer's deltas. The outputs are few, so
 * here the rows take the lanes. */
INLINE float NAME(output_deltas)(const struct job *job, const int32_t *rows, int count) {
    const ptrdiff_t outputs = job->sizes[job->layers], stride = PADDED(outputs);
    float *logits = job->values[job->layers];
    float *z = job->by_output, *y = z + outputs * PAGE_ROWS, *weights = y + outputs * PAGE_ROWS;
    for (int r = 0; r < PAGE_ROWS; r++) weights[r] = r < count ? job->weights[rows[r]] : 0.0f;
    for (ptrdiff_t o = 0; o < outputs; o++)
        for (int r = 0; r < count; r++) {
            z[o * PAGE_ROWS + r] = logits[r * stride + o];
            y[o * PAGE_ROWS + r] = job->targets[rows[r] * outputs + o];
        }
    vec total = {0};
    FOR_LANES(r, count) {
        vec losses = NAME(losses)(job->loss, outputs, z + r, y + r);
        total += KEEP(AT(weights + r) > 0.0f, AT(weights + r) * losses);
    }
    for (ptrdiff_t o = 0; o < outputs; o++)
        for (int r = 0; r < count; r++) logits[r * stride + o] = weights[r] * z[o * PAGE_ROWS + r];
    return NAME(sum_of_lanes)(total);
}

/* Adds a page's share to the gradient, going from the output layer's deltas to the features. */
INLINE void NAME(backward)(const struct job *job, int count, float *gradient) {
    for (int depth = job->layers; depth > 0; depth--) {
        const ptrdiff_t fan_in = job->sizes[depth - 1], units = job->sizes[depth];
        const ptrdiff_t stride = PADDED(units), stride_before = PADDED(fan_in);
        const float *deltas = job->values[depth];
        float *before = job->values[depth - 1], *own = gradient + job->offsets[depth - 1];
        NAME(multiply)(fan_in, (struct product){
            .left = before, .left_stride = 1, .inner_stride = stride_before, .right = deltas,
            .start = own, .start_stride = stride, .out = own, .inner = count, .columns = units});
        FOR_LANES(u, units) {
            vec sum = {0};
            for (int r = 0; r < count; r++) sum += AT(deltas + r * stride + u);
            AT(own + fan_in * stride + u) += sum;
        }
        if (depth == 1) return;
        NAME(multiply)(count, (struct product){
            .left = deltas, .left_stride = stride, .inner_stride = 1,
            .right = job->transposed[depth - 1], .out = before, .inner = units, .columns = fan_in});
        FOR_LANES(i, count * stride_before) AT(before + i) *= AT(job->slopes[depth - 1] + i);
    }
}

INLINE void NAME(transpose_weights)(const struct job *job, const float *point) {
    for (int depth = 1; depth < job->layers; depth++) {
        const ptrdiff_t fan_in = job->sizes[depth], units = job->sizes[depth + 1];
        const float *weights = point + job->offsets[depth];
        float *out = job->transposed[depth];
        for (ptrdiff_t u = 0; u < units; u++, out += PADDED(fan_in))
            for (ptrdiff_t i = 0; i < fan_in; i++) out[i] = weights[i * PADDED(units) + u];
    }
}

/* Splits the gradient at the gated weights into those at the weights and at the gates. */
INLINE void NAME(through_gates)(const struct job *job, const float *point, float *gradient) {
    const ptrdiff_t stride = PADDED(job->sizes[1]);
    for (ptrdiff_t i = 0; i < job->sizes[0]; i++) {
        const ptrdiff_t gate = job->offsets[job->layers] + job->gate_of[i];
        vec sum = {0};
        FOR_LANES(u, stride) {
            sum += AT(gradient + i * stride + u) * AT(point + i * stride + u);
            AT(gradient + i * stride + u) *= point[gate];
        }
        gradient[gate] += NAME(sum_of_lanes)(sum);
    }
}

/* Returns the weighted sum of the rows' losses, and writes its gradient. A NULL `order` means the
 * first rows as they stand. The seed chooses the dropout masks. */
static TARGET double NAME(gradient)(const struct job *job, const float *point, const int32_t *order,
                                    ptrdiff_t rows, uint32_t seed, float *gradient) {
    double total = 0;
    memset(gradient, 0, job->dimension * sizeof(float));
    NAME(apply_gates)(job, point);
    NAME(transpose_weights)(job, point);
    for (ptrdiff_t first = 0; first < rows; first += PAGE_ROWS) {
        int32_t page[PAGE_ROWS];
        int count = LESSER(PAGE_ROWS, rows - first);
        for (int r = 0; r < count; r++) page[r] = order ? order[first + r] : first + r;
        NAME(forward)(job, point, page, count, seed + first);
        total += NAME(output_deltas)(job, page, count);
        NAME(backward)(job, count, gradient);
    }
    NAME(through_gates)(job, point, gradient);
    return total;
}

/* Writes the output layer's sums for all rows. */
static TARGET void NAME(logits)(const struct job *job, const float *point, float *out) {
    const ptrdiff_t outputs = job->sizes[job->layers];
    NAME(apply_gates)(job, point);
    for (ptrdiff_t first = 0; first < job->rows; first += PAGE_ROWS) {
        int32_t page[PAGE_ROWS];
        int count = LESSER(PAGE_ROWS, job->rows - first);
        for (int r = 0; r < count; r++) page[r] = first + r;
        NAME(forward)(job, point, page, count, 0);
        for (int r = 0; r < count; r++, out += outputs)
            memcpy(out, job->values[job->layers] + r * PADDED(outputs), outputs * sizeof(float));
    }
}

#undef product
