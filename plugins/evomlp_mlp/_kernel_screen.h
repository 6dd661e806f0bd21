/* Finds the networks whose sum is sure to pass their limit, on as few rows as it can.
 *
 * The rows come hardest first. Each block of them is met by all the networks that are still in the
 * race, before any meets the next.
 */

/* Returns one network's sum over a block; for CONFUSION, its number of mistakes. */
INLINE float NAME(rough_sum)(const struct job *job, vec *z, const vec *y) {
    struct total sum = {.is_rough = 1};
    if (job->kind == CONFUSION) {
        for (int v = 0; v < COLUMN; v++) {
            vec label = y[job->outputs * COLUMN + v];
            vec choice = job->outputs == 1 ? KEEP(z[v] >= job->threshold, SPLAT(1.0f))
                                           : NAME(chosen_class)(job->outputs, z + v);
            sum.rough += KEEP((choice != label) & (label >= 0.0f), SPLAT(1.0f));
        }
    } else {
        NAME(add_losses)(job, COLUMN, z, y, &sum);
    }
    /* A square that overflows here may be finite, and within its limit, in float64. */
    float value = NAME(sum_of_lanes)(sum.rough);
    return value > FLT_MAX ? FLT_MAX : value;
}

/* Has the racers meet one block. Moves those that are left to the front, and counts them. */
INLINE ptrdiff_t NAME(race)(const struct job *job, ptrdiff_t block, struct racer *racers,
                            ptrdiff_t count) {
    const vec *y = NAME(targets_of)(job, block);
    ptrdiff_t left = 0;
    for (ptrdiff_t first = 0; first < count; first += job->slots) {
        struct slot slots[MOST_SLOTS];
        int filled = LESSER(job->slots, count - first);
        for (int s = 0; s < filled; s++)
            slots[s] = NAME(slot_of)(job, racers[first + s].network, block);
        vec *z = NAME(forward)(job, slots, filled, COLUMN);
        for (int s = 0; s < filled; s++, z += job->outputs * COLUMN) {
            struct racer racer = racers[first + s];
            racer.allowance -= NAME(rough_sum)(job, z, y);
            racers[left] = racer;
            left += !(racer.allowance < 0); /* NaN stays, for the exact sum to report. */
        }
    }
    return left;
}

/* Moves the survivors to the front, counts them, and adds to the number of rows met. */
static TARGET ptrdiff_t NAME(screen)(const struct job *given, struct racer *racers, ptrdiff_t count,
                                     double *rows_met) {
    struct job job = *given;
    job.inputs = job.reordered_inputs, job.targets = job.reordered_targets;
    ptrdiff_t group = job.slots + CACHED_WEIGHT_BYTES / (job.dimension * (ptrdiff_t)sizeof(float));
    ptrdiff_t survivors = 0;
    for (ptrdiff_t first = 0; first < count; first += group) {
        ptrdiff_t left = LESSER(group, count - first);
        for (ptrdiff_t block = 0; left && block < job.blocks; block++) {
            *rows_met += (double)left * BLOCK;
            left = NAME(race)(&job, block, racers + first, left);
        }
        memmove(racers + survivors, racers + first, left * sizeof *racers);
        survivors += left;
    }
    return survivors;
}
