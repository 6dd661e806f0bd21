/* One variant of the kernel: L-BFGS and AdamW. The includer defines NAME, TARGET and LANES. */
#include "../../../core/evomlp/_vector_math.h"
#include "_kernel_gradient.h"

INLINE vec NAME(root)(vec x) {
#if LANES == 16
    return _mm512_sqrt_ps(x);
#elif LANES == 8
    return _mm256_sqrt_ps(x);
#else
    return (vec){sqrtf(x[0]), sqrtf(x[1]), sqrtf(x[2]), sqrtf(x[3])};
#endif
}

/* The size is a multiple of PADDING, as a point's always is. */
INLINE double NAME(dot)(const float *a, const float *b, ptrdiff_t size) {
    vec sums[PADDING / LANES] = {{0}};
    for (ptrdiff_t i = 0; i < size; i += PADDING)
        for (int v = 0; v < PADDING / LANES; v++)
            sums[v] += AT(a + i + v * LANES) * AT(b + i + v * LANES);
    for (int v = 1; v < PADDING / LANES; v++) sums[0] += sums[v];
    return NAME(sum_of_lanes)(sums[0]);
}

/* Writes a + factor b. */
INLINE void NAME(add)(const float *a, float factor, const float *b, ptrdiff_t size, float *out) {
    FOR_LANES(i, size) AT(out + i) = AT(a + i) + factor * AT(b + i);
}

/* Returns the loss on all rows plus the sum of decay x weight^2 / 2, and writes its gradient.
 * A weight with a negative decay is held where it is. */
INLINE double NAME(decayed)(const struct job *job, const float *decays, const float *point,
                            float *gradient) {
    double loss = NAME(gradient)(job, point, NULL, job->rows, 0, gradient);
    vec penalty = {0};
    FOR_LANES(i, job->dimension) {
        mask is_free = AT(decays + i) >= 0.0f;
        vec pull = KEEP(is_free, AT(decays + i) * AT(point + i));
        penalty += pull * AT(point + i);
        AT(gradient + i) = KEEP(is_free, AT(gradient + i) + pull);
    }
    return loss + 0.5 * NAME(sum_of_lanes)(penalty);
}

/* The last steps, and the changes that they made to the gradient, in a ring. */
#define history NAME(history)
struct history {
    float *moves, *changes;
    double curvatures[HISTORY], scale;
    ptrdiff_t size, stored;
};

/* Writes the inverse Hessian that the history implies, times the gradient: the two-loop recursion. */
INLINE void NAME(newton_step)(const struct history *past, const float *gradient, float *step) {
    const ptrdiff_t size = past->size, oldest = past->stored - LESSER(past->stored, HISTORY);
    double shares[HISTORY];
    memcpy(step, gradient, size * sizeof(float));
    for (ptrdiff_t k = past->stored - 1; k >= oldest; k--) {
        ptrdiff_t slot = k % HISTORY;
        shares[slot] = NAME(dot)(past->moves + slot * size, step, size) / past->curvatures[slot];
        NAME(add)(step, -shares[slot], past->changes + slot * size, size, step);
    }
    FOR_LANES(i, size) AT(step + i) *= (float)past->scale;
    for (ptrdiff_t k = oldest; k < past->stored; k++) {
        ptrdiff_t slot = k % HISTORY;
        double back = NAME(dot)(past->changes + slot * size, step, size) / past->curvatures[slot];
        NAME(add)(step, shares[slot] - back, past->moves + slot * size, size, step);
    }
}

/* Keeps a move and its change, unless the loss did not curve upward along it. */
INLINE void NAME(remember)(struct history *past, const float *move, const float *change) {
    const ptrdiff_t size = past->size, slot = past->stored % HISTORY;
    double curvature = NAME(dot)(move, change, size), squares = NAME(dot)(change, change, size);
    if (!(curvature > 1e-8 * squares && squares > 0)) return;
    memcpy(past->moves + slot * size, move, size * sizeof(float));
    memcpy(past->changes + slot * size, change, size * sizeof(float));
    past->curvatures[slot] = curvature, past->scale = curvature / squares;
    past->stored++;
}

/* L-BFGS with a backtracking line search. It ends with the budget, or when it has converged. */
static TARGET double NAME(lbfgs)(const struct job *job, const float *decays, ptrdiff_t evaluations,
                                 float *point) {
    const ptrdiff_t size = job->dimension;
    float *gradient = job->vectors, *trial = gradient + size, *trial_gradient = trial + size;
    float *step = trial_gradient + size;
    struct history past = {.moves = step + size, .changes = step + (1 + HISTORY) * size, .size = size};
    double loss = NAME(decayed)(job, decays, point, gradient);
    past.scale = 1 / (1 + sqrt(NAME(dot)(gradient, gradient, size)));
    for (int idle_steps = 0; evaluations > 1 && idle_steps < 5;) {
        NAME(newton_step)(&past, gradient, step);
        double promised = NAME(dot)(gradient, step, size), trial_loss;
        for (float length = 1;; length *= 0.3f) {
            if (!(promised > 0) || length < 1e-5f || --evaluations < 1) return loss;
            NAME(add)(point, -length, step, size, trial);
            trial_loss = NAME(decayed)(job, decays, trial, trial_gradient);
            if (trial_loss <= loss - 1e-4 * length * promised) break;
        }
        NAME(add)(trial, -1, point, size, step);
        NAME(add)(trial_gradient, -1, gradient, size, gradient);
        NAME(remember)(&past, step, gradient);
        memcpy(point, trial, size * sizeof(float));
        memcpy(gradient, trial_gradient, size * sizeof(float));
        idle_steps = loss - trial_loss < 1e-5 * loss ? idle_steps + 1 : 0;
        loss = trial_loss;
    }
    return loss;
}

/* AdamW. The state is the point, the running means of the gradient and of its square, and the
 * running mean of the point. */
static TARGET void NAME(adam)(const struct job *job, const struct steps *steps, float *state) {
    const ptrdiff_t size = job->dimension;
    const float first_memory = 0.9f, second_memory = 0.99f, per_row = 1.0f / steps->batch;
    float *point = state, *means = point + size, *squares = means + size, *average = squares + size;
    float *gradient = job->vectors;
    for (ptrdiff_t step = 0; step < steps->count; step++) {
        ptrdiff_t taken = steps->taken_before + step;
        NAME(gradient)(job, point, steps->order + step * steps->batch, steps->batch,
                       (uint32_t)(taken * steps->batch), gradient);
        float rate = steps->schedule[step], share = fmaxf(steps->averaging, 1.0f / (taken + 1));
        float unbiased = sqrtf(1 - powf(second_memory, taken + 1)) / (1 - powf(first_memory, taken + 1));
        FOR_LANES(i, size) {
            vec g = per_row * AT(gradient + i), x = AT(point + i);
            vec mean = AT(means + i) = first_memory * AT(means + i) + (1 - first_memory) * g;
            vec square = second_memory * AT(squares + i) + (1 - second_memory) * g * g;
            vec direction = unbiased * mean / (NAME(root)(square) + 1e-8f);
            x -= rate * AT(steps->rates + i) * (direction + AT(steps->decays + i) * x);
            AT(point + i) = x, AT(squares + i) = square;
            AT(average + i) += share * (x - AT(average + i));
        }
    }
}

#undef history
#undef NAME
#undef TARGET
#undef LANES
#undef AT_LEAST
#undef AT_MOST
#undef FMA
