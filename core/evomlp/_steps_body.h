/* The arithmetic of the fused steps. Each is one plain loop, which the compiler vectorises, and
 * equals its twin in draws.py or steps.py bit for bit.
 */
#define INLINE static inline __attribute__((always_inline))
#define GOLDEN 0x9E3779B9u
#define MOST_ARRAYS 4
#define MOST_NUMBERS 4

/* A stretch of whole rows. Every array has been broadcast to `size` values. */
struct chunk {
    float *arrays[MOST_ARRAYS];
    float numbers[MOST_NUMBERS];
    uint32_t counter, salt; /* the two halves of the key; the counter moves on with each value */
    ptrdiff_t size;
};

/* Runs a statement for each value `i`. Two arrays are either the very same or apart, so no pass of
 * the loop depends on another. */
#if defined(__clang__)
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif
#define FOR_EACH_VALUE INDEPENDENT for (ptrdiff_t i = 0; i < c.size; i++, c.counter += GOLDEN)

INLINE uint32_t word_at(uint32_t counter, uint32_t salt) {
    uint32_t x = (counter ^ counter >> 16) * 0x21F0AAADu ^ salt;
    return (x ^ x >> 15) * 0x735A2D97u;
}

INLINE uint32_t second_word(uint32_t word) { return word * GOLDEN; }

/* Is uniform from -reach to reach. */
INLINE float around_zero(uint32_t word, float reach) {
    return (float)(int32_t)word * (reach * 0x1p-31f);
}

/* Is uniform from 0 to just below 1. */
INLINE float below_one(uint32_t word) { return (float)(int32_t)(word >> 8) * 0x1p-24f; }

/* NaN stays NaN. */
INLINE float clipped(float x, float lower, float upper) {
    x = x < lower ? lower : x;
    return x > upper ? upper : x;
}

INLINE void fill(struct chunk c) {
    float *out = c.arrays[0], shift = c.numbers[0], step = c.numbers[1];
    FOR_EACH_VALUE out[i] = ((float)(int32_t)(word_at(c.counter, c.salt) >> 16) + shift) * step;
}

INLINE void clip(struct chunk c) {
    float *out = c.arrays[0], *points = c.arrays[1], *lower = c.arrays[2], *upper = c.arrays[3];
    FOR_EACH_VALUE out[i] = clipped(points[i], lower[i], upper[i]);
}

INLINE void pull(struct chunk c) {
    float *moved = c.arrays[0], *points = c.arrays[1], *towards = c.arrays[2];
    float *strength = c.arrays[3], inertia = c.numbers[0];
    FOR_EACH_VALUE {
        float share = below_one(word_at(c.counter, c.salt)) * strength[i];
        moved[i] = inertia * moved[i] + share * (towards[i] - points[i]);
    }
}

INLINE void advance(struct chunk c) {
    float *points = c.arrays[0], *velocities = c.arrays[1];
    float *lower = c.arrays[2], *upper = c.arrays[3], fastest = c.numbers[0], bounce = c.numbers[1];
    FOR_EACH_VALUE {
        float velocity = clipped(velocities[i], -fastest, fastest);
        velocity = __builtin_fabsf(velocity) < FLT_MIN * 1024 ? 0.0f : velocity;
        float unbounded = points[i] + velocity, bounded = clipped(unbounded, lower[i], upper[i]);
        points[i] = bounded;
        /* Comparing the two directly would make GCC split the loop's body into many cases. */
        velocities[i] = velocity * (bounded - unbounded != 0 ? bounce : 1.0f);
    }
}

INLINE void encircle(struct chunk c) {
    float *moved = c.arrays[0], *points = c.arrays[1], *leader = c.arrays[2];
    float a = c.numbers[0], weight = c.numbers[1];
    FOR_EACH_VALUE {
        uint32_t word = word_at(c.counter, c.salt);
        float distance = __builtin_fabsf((1 + around_zero(word, 1)) * leader[i] - points[i]);
        moved[i] += weight * (leader[i] - around_zero(second_word(word), a) * distance);
    }
}

INLINE void jitter(struct chunk c) {
    float *points = c.arrays[0], *scale = c.arrays[1];
    FOR_EACH_VALUE {
        uint32_t word = word_at(c.counter, c.salt);
        float first = c.numbers[0] + around_zero(word, c.numbers[1]);
        float second = c.numbers[2] + around_zero(second_word(word), c.numbers[3]);
        points[i] += scale[i] * first * second;
    }
}

INLINE void exchange(struct chunk c) {
    float *points = c.arrays[0], *donors = c.arrays[1];
    float *probability = c.arrays[2], *reach = c.arrays[3];
    FOR_EACH_VALUE {
        uint32_t word = word_at(c.counter, c.salt);
        float kept = points[i], donated = donors[i] + reach[i] * around_zero(second_word(word), 1);
        points[i] = below_one(word) < probability[i] ? donated : kept;
    }
}

/* The rest do not broadcast, and have bindings of their own. */

INLINE void look_up(struct chunk c) {
    float *out = c.arrays[0], *table = c.arrays[1];
    uint32_t indices[256]; /* They are made apart from the lookups, which cannot be vectorised. */
    for (ptrdiff_t left = c.size; left > 0; left -= c.size, out += c.size) {
        c.size = left < 256 ? left : 256;
        FOR_EACH_VALUE indices[i] = word_at(c.counter, c.salt) >> 16;
        for (ptrdiff_t i = 0; i < c.size; i++) out[i] = table[indices[i]];
    }
}

static void swap_tail(float *restrict first, float *restrict second, ptrdiff_t from, ptrdiff_t to) {
    for (ptrdiff_t i = from; i < to; i++) {
        float kept = first[i];
        first[i] = second[i], second[i] = kept;
    }
}

/* Redraws one value of a point. */
static void mutate(uint32_t word, float *point, const float *lower, const float *upper,
                   ptrdiff_t size) {
    ptrdiff_t i = (uint64_t)word * size >> 32;
    float value = lower[i] + (upper[i] - lower[i]) * below_one(second_word(word));
    point[i] = value < upper[i] ? value : upper[i];
}

/* Takes each value of one child from the parent at which a roulette wheel stops. The wheel has a
 * rising edge after each parent but the last. */
static void inherit(struct chunk c, const float *parents, const float *edges, ptrdiff_t count) {
    /* How many edges lie before each of the wheel's equal sectors, so that few are left to test. */
    enum { SECTORS = 256 };
    int32_t passed[SECTORS + 1] = {0};
    for (ptrdiff_t edge = 0; edge < count - 1; edge++)
        passed[edges[edge] >= 0 && edges[edge] < 1 ? 1 + (int)(edges[edge] * SECTORS) : SECTORS]++;
    for (int sector = 1; sector < SECTORS; sector++) passed[sector] += passed[sector - 1];
    for (ptrdiff_t i = 0; i < c.size; i++, c.counter += GOLDEN) {
        uint32_t word = word_at(c.counter, c.salt);
        float stop = below_one(word);
        ptrdiff_t parent = passed[word / (UINT32_MAX / SECTORS + 1)];
        while (parent < count - 1 && edges[parent] <= stop) parent++;
        c.arrays[0][i] = parents[parent * c.size + i];
    }
}
