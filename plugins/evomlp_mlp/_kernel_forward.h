/* The forward pass over one block of rows. */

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
        FOR_TILE sums[u][v] = FMA(SPLAT(weights[u * fan_in + i]), in[i * COLUMN + v], sums[u][v]);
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

/* The last two strips share what is left: a narrow one leaves the multipliers idle. */
INLINE int NAME(strip_width)(ptrdiff_t units) {
    return units <= TILE_UNITS ? units : units < 2 * TILE_UNITS ? (units + 1) / 2 : TILE_UNITS;
}

#if TILE_UNITS == 6
#define EVERY_STRIP STRIP(1) STRIP(2) STRIP(3) STRIP(4) STRIP(5) STRIP(6)
#else
#define EVERY_STRIP STRIP(1) STRIP(2) STRIP(3) STRIP(4)
#endif

INLINE void NAME(dense)(const float *weights, ptrdiff_t fan_in, ptrdiff_t units, int vectors,
                        const vec *in, vec *out) {
    const float *biases = weights + units * fan_in;
    while (units) {
        int now = NAME(strip_width)(units);
        switch (now) {
#define STRIP(n) case n: NAME(strip)(n, vectors, weights, biases, fan_in, in, out); break;
            EVERY_STRIP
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
