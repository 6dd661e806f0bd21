/* Finds the networks whose sum is sure to pass their limit, on as few rows as it can.
 *
 * The rows come hardest first, and a "step" is two vectors of them. Each step is met by all the
 * networks that are still in the race. SEATS of them share one block of scratch memory, so that the
 * processor always has independent work, though each network has so few rows.
 */
#define SEATS (COLUMN / 2)

/* Is `dense` for the two vectors of each seat. A seat's inputs are `in_step` after the last's. */
INLINE void NAME(dense_by_seat)(const float *const weights[SEATS], int seats, ptrdiff_t offset,
                                ptrdiff_t fan_in, ptrdiff_t units, const vec *in, int in_step,
                                vec *out) {
    ptrdiff_t biases = offset + units * fan_in;
    while (units) {
        int now = NAME(strip_width)(units);
        switch (now) {
#define STRIP(n)                                                                               \
    case n:                                                                                    \
        for (int seat = 0; seat < seats; seat++)                                               \
            NAME(tile)(n, 2, weights[seat] + offset, weights[seat] + biases, fan_in,           \
                       in + seat * in_step, out + 2 * seat);                                   \
        break;
            EVERY_STRIP
#undef STRIP
        }
        offset += now * fan_in, biases += now, out += now * COLUMN, units -= now;
    }
}

/* Returns the logits of each seat's network on one step of rows. */
INLINE vec *NAME(forward_by_seat)(const struct job *job, const float *const weights[SEATS],
                                  int seats, const vec *in) {
    for (ptrdiff_t layer = 0, offset = 0;; layer++) {
        ptrdiff_t fan_in = job->sizes[layer], units = job->sizes[layer + 1];
        vec *out = (vec *)job->scratch[layer & 1];
        NAME(dense_by_seat)(weights, seats, offset, fan_in, units, in, layer ? 2 : 0, out);
        if (layer + 1 == job->layers) return out;
        NAME(activate)(job->hidden, job->slant, units, 2 * seats, out);
        offset += units * (fan_in + 1), in = out;
    }
}

/* Returns one network's sum over a step; for CONFUSION, its number of mistakes. */
INLINE float NAME(rough_sum)(const struct job *job, vec *z, const vec *y) {
    struct total sum = {.is_rough = 1};
    if (job->kind == CONFUSION) {
        for (int v = 0; v < 2; v++) {
            vec label = y[job->outputs * COLUMN + v];
            vec choice = job->outputs == 1 ? KEEP(z[v] >= job->threshold, SPLAT(1.0f))
                                           : NAME(chosen_class)(job->outputs, z + v);
            sum.rough += KEEP((choice != label) & (label >= 0.0f), SPLAT(1.0f));
        }
    } else {
        NAME(add_losses)(job, 2, z, y, &sum);
    }
    /* A square that overflows here may be finite, and within its limit, in float64. */
    float value = NAME(sum_of_lanes)(sum.rough);
    return value > FLT_MAX ? FLT_MAX : value;
}

/* Has the racers meet one step of rows. Moves those that are left to the front, and counts them. */
INLINE int NAME(race_one_step)(const struct job *job, const vec *in, const vec *y,
                               struct racer *racers, int count) {
    int left = 0;
    for (int first = 0; first < count; first += SEATS) {
        int seats = LESSER(SEATS, count - first);
        const float *weights[SEATS];
        for (int seat = 0; seat < SEATS; seat++)
            weights[seat] = job->points + racers[LESSER(first + seat, count - 1)].network * job->dimension;
        vec *z = NAME(forward_by_seat)(job, weights, seats, in);
        for (int seat = 0; seat < seats; seat++) {
            struct racer racer = racers[first + seat];
            racer.allowance -= NAME(rough_sum)(job, z + 2 * seat, y);
            racers[left] = racer;
            left += !(racer.allowance < 0); /* NaN stays, for the exact sum to report. */
        }
    }
    return left;
}

/* Marks the losers, and returns how many rows the networks met in all. */
static TARGET double NAME(screen)(const struct job *given, const double *limits, char *is_loser) {
    const struct job job = *given;
    const ptrdiff_t step = 2 * LANES;
    ptrdiff_t group = CACHED_WEIGHT_BYTES / (job.dimension * (ptrdiff_t)sizeof(float));
    group = LESSER(group + SEATS, MOST_RACERS);
    double rows_met = 0;
    for (ptrdiff_t first = 0; first < job.networks; first += group) {
        struct racer racers[MOST_RACERS];
        int count = 0;
        for (ptrdiff_t network = first; network < LESSER(first + group, job.networks); network++) {
            is_loser[network] = limits[network] < INFINITY;
            racers[count] = (struct racer){network, limits[network] * ROUGH_MARGIN};
            count += is_loser[network];
        }
        for (ptrdiff_t row = 0; count && row < job.rows; row += step) {
            ptrdiff_t block = row / BLOCK, v = row % BLOCK / LANES;
            const vec *in = (const vec *)job.inputs + block * job.sizes[0] * COLUMN + v;
            const vec *y = (const vec *)job.targets + block * (job.outputs + 1) * COLUMN + v;
            rows_met += (double)count * step;
            count = NAME(race_one_step)(&job, in, y, racers, count);
        }
        for (int i = 0; i < count; i++) is_loser[racers[i].network] = 0;
    }
    return rows_met;
}
