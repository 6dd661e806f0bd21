/* Scores networks on all rows. */

/* What has been added up for the network whose slots are coming through. */
#define account NAME(account)
struct account {
    struct total sum;
    mask tally[4];
};

/* Adds the account to the network's result, and clears it. */
INLINE void NAME(close_account)(const struct job *job, ptrdiff_t network, struct account *account) {
    double *result = (double *)job->results + network * job->cells;
    if (job->kind == CONFUSION && job->outputs == 1) {
        for (int cell = 0; cell < 4; cell++) {
            result[cell] += NAME(sum_of_lanes)(__builtin_convertvector(account->tally[cell], vec));
            account->tally[cell] = (mask){0};
        }
    } else if (job->kind != CONFUSION && job->kind != OUTPUTS) {
        *result += NAME(exact_value)(&account->sum);
        account->sum.exact[0] = account->sum.exact[1] = (wide){0};
    }
}

INLINE void NAME(take_in)(const struct job *job, struct slot slot, int vectors, vec *z,
                          struct account *account) {
    ptrdiff_t outputs = job->outputs;
    const vec *y = NAME(targets_of)(job, slot.block);
    if (job->kind == OUTPUTS) {
        float *out = (float *)job->results + slot.network * job->cells + slot.block * BLOCK;
        NAME(write_outputs)(job, outputs, vectors, z, (vec *)out, job->blocks * COLUMN);
    } else if (job->kind != CONFUSION) {
        NAME(add_losses)(job, vectors, z, y, &account->sum);
    } else if (outputs == 1) {
        for (int v = 0; v < vectors; v++)
            NAME(count_two_classes)(job->threshold, z[v], y[COLUMN + v], account->tally);
    } else {
        double *counts = (double *)job->results + slot.network * job->cells;
        for (int v = 0; v < vectors; v++)
            NAME(count_classes)(outputs, z + v, y[outputs * COLUMN + v], counts);
    }
}

/* Scores the racers on the blocks from `first` up to `last`. `vectors` is a constant. */
INLINE void NAME(score_blocks)(const struct job *given, const struct racer *racers, ptrdiff_t count,
                               ptrdiff_t first, ptrdiff_t last, const int vectors) {
    const struct job copy = *given, *job = &copy; /* No store or call can change a copy. */
    struct account account = {0};
    for (ptrdiff_t racer = 0, block = first; racer < count;) {
        struct slot slots[MOST_SLOTS];
        int filled = 0;
        while (filled < job->slots && racer < count) {
            slots[filled++] = NAME(slot_of)(job, racers[racer].network, block);
            if (++block == last) block = first, racer++;
        }
        vec *z = NAME(forward)(given, slots, filled, vectors);
        for (int s = 0; s < filled; s++, z += job->outputs * COLUMN) {
            NAME(take_in)(job, slots[s], vectors, z, &account);
            if (slots[s].block == last - 1) NAME(close_account)(job, slots[s].network, &account);
        }
    }
}

static TARGET void NAME(score)(const struct job *job, const struct racer *racers, ptrdiff_t count) {
    ptrdiff_t whole = (job->rows + LANES - 1) / BLOCK; /* the blocks with rows in both vectors */
    for (ptrdiff_t first = 0; first < whole; first += job->cached_blocks)
        NAME(score_blocks)(job, racers, count, first, LESSER(first + job->cached_blocks, whole), 2);
    if (whole < job->blocks) NAME(score_blocks)(job, racers, count, whole, job->blocks, 1);
}
