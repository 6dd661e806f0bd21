/* Finds the networks of a batch that need no scoring, since an equal one has a result.
 *
 * A population that has collapsed is mostly copies, and a genetic algorithm breeds many children
 * that equal a parent.
 */

#define TABLE_BITS 12

static int are_equal(const float *first, const float *second, ptrdiff_t dimension) {
    return first[0] == second[0] && !memcmp(first, second, dimension * sizeof *first);
}

/* Returns a network's entry in the table. A clash only costs a repeat that goes unnoticed. */
static uint32_t entry_of(const float *point, ptrdiff_t dimension) {
    typedef uint32_t __attribute__((may_alias)) word;
    uint32_t sum = 0;
    for (ptrdiff_t i = 0; i < dimension; i++) sum += ((const word *)point)[i];
    return sum * 0x9E3779B9u >> (32 - TABLE_BITS);
}

/* Points `same_as` at the result of the network before, where that is equal, and else at NULL. */
static void find_neighbours(const struct job *job, const char **same_as) {
    for (ptrdiff_t network = 0; network < job->networks; network++) {
        const float *point = job->points + network * job->dimension;
        same_as[network] = NULL;
        if (network && are_equal(point, point - job->dimension, job->dimension))
            same_as[network] = (char *)job->results + (network - 1) * job->result_bytes;
    }
}

/* Points what is still NULL at the result of any equal network, earlier or of the last batch. */
static void find_repeats(const struct job *job, const float *last_points, const char *last_results,
                         ptrdiff_t last_count, const char **same_as) {
    int32_t table[1 << TABLE_BITS] = {0}; /* numbers from 1, through the last batch and this one */
    for (ptrdiff_t old = 0; old < last_count; old++)
        table[entry_of(last_points + old * job->dimension, job->dimension)] = 1 + old;
    for (ptrdiff_t network = 0; network < job->networks; network++) {
        if (same_as[network]) continue;
        const float *point = job->points + network * job->dimension;
        int32_t *entry = table + entry_of(point, job->dimension);
        int is_old = *entry <= last_count;
        ptrdiff_t other = *entry - 1 - (is_old ? 0 : last_count);
        const float *points = is_old ? last_points : job->points;
        const char *results = is_old ? last_results : job->results;
        if (*entry > 0 && are_equal(point, points + other * job->dimension, job->dimension))
            same_as[network] = results + other * job->result_bytes;
        else
            *entry = 1 + last_count + network;
    }
}
