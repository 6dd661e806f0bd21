/* The forward pass over some slots.
 *
 * It goes a layer at a time over all of them, so the processor always has independent work, however
 * small a network or a table is. The scratch memory keeps each layer as [slot][unit][COLUMN].
 */

/* The bounds are the whole tile's, since Clang unrolls before it knows `units` and `vectors`. */
#define FOR_TILE                                                 \
    _Pragma("GCC unroll 6") for (int u = 0; u < TILE_UNITS; u++) \
    _Pragma("GCC unroll 2") for (int v = 0; v < COLUMN; v++) if (u < units && v < vectors)

/* Computes out = weights . in + biases for one tile, which stays in registers. `units` and
 * `vectors` are constants. */
INLINE void NAME(tile)(const int units, const int vectors, const float *weights,
                       const float *biases, ptrdiff_t fan_in, const vec *in, vec *out) {
    vec sums[TILE_UNITS][COLUMN];
    FOR_TILE sums[u][v] = SPLAT(biases[u]);
    ptrdiff_t i = 0;
    do {
        FOR_TILE sums[u][v] = FMA(SPLAT(weights[u * fan_in + i]), in[i * COLUMN + v], sums[u][v]);
    } while (++i < fan_in);
    FOR_TILE out[u * COLUMN + v] = sums[u][v];
}

/* Computes a few units of a layer, from the unit `first` on, for every slot. `in` is the layer
 * before, or NULL for the slots' own inputs. */
INLINE void NAME(strip)(const int units, const int vectors, const struct slot *slots, int count,
                        struct layer layer, ptrdiff_t first, const vec *in, vec *out) {
    ptrdiff_t weights = layer.offset + first * layer.fan_in;
    ptrdiff_t biases = layer.offset + layer.units * layer.fan_in + first;
    for (int s = 0; s < count; s++)
        NAME(tile)(units, vectors, slots[s].weights + weights, slots[s].weights + biases,
                   layer.fan_in, in ? in + s * layer.fan_in * COLUMN : (const vec *)slots[s].inputs,
                   out + (s * layer.units + first) * COLUMN);
}

INLINE void NAME(dense)(const int vectors, const struct slot *slots, int count, struct layer layer,
                        const vec *in, vec *out) {
    for (ptrdiff_t first = 0, now; first < layer.units; first += now) {
        /* The last two strips share what is left: a narrow one leaves the multipliers idle. */
        ptrdiff_t left = layer.units - first;
        now = left <= TILE_UNITS ? left : left < 2 * TILE_UNITS ? (left + 1) / 2 : TILE_UNITS;
        switch (now) {
#define STRIP(n) case n: NAME(strip)(n, vectors, slots, count, layer, first, in, out); break;
            STRIP(1) STRIP(2) STRIP(3) STRIP(4)
#if TILE_UNITS == 6
            STRIP(5) STRIP(6)
#endif
#undef STRIP
        }
    }
}

/* Runs a statement on the first `vectors` vectors `x` of so many columns. */
#define EACH(statement)     \
    _Pragma("GCC unroll 4") \
    for (vec *x = z; x < z + columns * COLUMN; x += vectors == 1 ? COLUMN : 1) statement

INLINE void NAME(activate)(int activation, float slant, ptrdiff_t columns, int vectors, vec *z) {
    if (activation == SIGMOID) EACH(*x = NAME(sigmoid)(*x, slant));
    if (activation == TANH) EACH(*x = 2.0f * NAME(sigmoid)(*x, 2.0f) - 1.0f);
    if (activation == RELU) EACH(*x = AT_LEAST(*x, SPLAT(0.0f)));
}

/* Returns the logits. It is not inlined, so that all callers get the very same numbers. */
static __attribute__((noinline)) TARGET vec *NAME(forward)(const struct job *job,
                                                          const struct slot *slots, int count,
                                                          int vectors) {
    const vec *in = NULL;
    vec *out = (vec *)job->scratch;
    for (ptrdiff_t depth = 0, offset = 0;; depth++) {
        struct layer layer = {offset, job->sizes[depth], job->sizes[depth + 1]};
        if (vectors == 1) NAME(dense)(1, slots, count, layer, in, out);
        else NAME(dense)(COLUMN, slots, count, layer, in, out);
        if (depth + 1 == job->layers) return out;
        NAME(activate)(job->hidden, job->slant, count * layer.units, vectors, out);
        offset += layer.units * (layer.fan_in + 1);
        in = out, out += count * layer.units * COLUMN;
    }
}

INLINE struct slot NAME(slot_of)(const struct job *job, ptrdiff_t network, ptrdiff_t block) {
    return (struct slot){job->points + network * job->dimension,
                         job->inputs + block * job->sizes[0] * BLOCK, network, block};
}

/* Returns a block's targets: a column for each output, then one of labels, with -1 for no row. */
INLINE const vec *NAME(targets_of)(const struct job *job, ptrdiff_t block) {
    return (const vec *)job->targets + block * (job->outputs + 1) * COLUMN;
}
