/* Scores a population of multilayer perceptrons, with rows in the vector lanes.
 *
 * This file is the Python binding and the choice of instructions. The arithmetic is in
 * _kernel_variant.h, which is compiled once for each instruction set. packing.py packs the data into
 * blocks of BLOCK rows, column by column.
 */
#define Py_LIMITED_API 0x030B0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <float.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

#define BLOCK 64
#define ALIGNMENT 64
/* Every network is scored on this much input, while it is in the cache, before more is read. */
#define CACHED_INPUT_BYTES (128 * 1024)
/* The screen takes networks in groups with this many weights, which meet the rows together. */
#define CACHED_WEIGHT_BYTES (192 * 1024)
#define MOST_RACERS 256
/* A rough sum must pass its limit by more than float32's rounding could explain. */
#define ROUGH_MARGIN 1.001
/* A gradient's page holds about this much, and so few rows that float32 can add them up. */
#define PAGE_BYTES (256 * 1024)
#define MOST_PAGE_BLOCKS 16

/* Both enums are in the order of the tuples in kernel.py. */
enum activation { SIGMOID, TANH, RELU, LINEAR, SOFTMAX, ACTIVATIONS };
enum kind { OUTPUTS, SQUARED_ERROR, ABSOLUTE_ERROR, LOG_LOSS, CONFUSION, KINDS };

struct job {
    const float *points, *inputs, *targets;
    const int32_t *sizes;
    ptrdiff_t networks, dimension, layers, outputs;
    ptrdiff_t widest, units; /* of one layer, and of all but the inputs */
    ptrdiff_t cells;         /* the numbers in one network's result */
    ptrdiff_t rows, blocks, cached_blocks, page_blocks;
    int variant, hidden, output, kind;
    float slant, threshold; /* the threshold applies before the output's activation */
    float *scratch[2];
    void *results;
};

/* A network that the screen has not yet found to lose, and what is left of its limit. */
struct racer {
    ptrdiff_t network;
    double allowance;
};

#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define INLINE static inline __attribute__((always_inline)) TARGET

#define NAME(name) name##_baseline
#define TARGET
#define LANES 4
#define TILE_VECTORS 2
#define TILE_UNITS 4
#include "_kernel_variant.h"

#if defined(__x86_64__)
#define NAME(name) name##_avx2
#define TARGET __attribute__((target("avx2,fma")))
#define LANES 8
#define TILE_VECTORS 2
#define TILE_UNITS 6
#include "_kernel_variant.h"

#define NAME(name) name##_avx512
#define TARGET __attribute__((target("avx512f,avx512dq,avx2,fma")))
#define LANES 16
#define TILE_VECTORS 4
#define TILE_UNITS 6
#include "_kernel_variant.h"
#endif

static const struct {
    const char *name;
    void (*score)(const struct job *, const char *is_loser);
    double (*screen)(const struct job *, const double *limits, char *is_loser);
    double (*gradient)(const struct job *);
} variants[] = {
    {"baseline", score_baseline, screen_baseline, gradient_baseline},
#if defined(__x86_64__)
    {"avx2", score_avx2, screen_avx2, gradient_avx2},
    {"avx512", score_avx512, screen_avx512, gradient_avx512},
#endif
};

static int usable_variants(void) {
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") ? 3 : 2;
#endif
    return 1;
}

/* Saturated sigmoids make denormals, on which some processors are a hundred times slower. */
#if defined(__x86_64__)
#define WITHOUT_DENORMALS(statement)             \
    do {                                         \
        unsigned int control = _mm_getcsr();     \
        _mm_setcsr(control | 0x8040);            \
        statement;                               \
        _mm_setcsr(control);                     \
    } while (0)
#else
#define WITHOUT_DENORMALS(statement) statement
#endif

/* The arguments with which every call starts: what kernel.py calls the setting, then the kind, the
 * points and the results. */
struct call {
    struct job job;
    Py_buffer sizes, inputs, targets, points, results;
    char *memory;
};
#define CALL_FORMAT "(iy*iiffny*y*)iy*w*"
#define CALL_FIELDS(c)                                                                       \
    &c.job.variant, &c.sizes, &c.job.hidden, &c.job.output, &c.job.slant, &c.job.threshold, \
        &c.job.rows, &c.inputs, &c.targets, &c.job.kind, &c.points, &c.results

/* Completes the job from the buffers, and returns whether all but the results fit together. */
static int complete_job(struct call *call) {
    const ptrdiff_t real = sizeof(float);
    struct job *job = &call->job;
    job->points = call->points.buf, job->inputs = call->inputs.buf;
    job->targets = call->targets.buf, job->results = call->results.buf;
    job->sizes = call->sizes.buf, job->layers = call->sizes.len / (ptrdiff_t)sizeof(int32_t) - 1;
    if (job->variant < 0 || job->variant >= usable_variants()) return 0;
    if (job->layers < 1 || job->sizes[0] < 1) return 0;
    if (job->rows < 1 || job->rows > call->inputs.len) return 0;
    if (job->hidden < 0 || job->hidden >= SOFTMAX) return 0;
    if (job->output < 0 || job->output >= ACTIVATIONS) return 0;
    if (job->kind < 0 || job->kind >= KINDS) return 0;
    for (ptrdiff_t layer = 0; layer < job->layers; layer++) {
        ptrdiff_t units = job->sizes[layer + 1];
        if (units < 1) return 0;
        job->dimension += units * (job->sizes[layer] + (ptrdiff_t)1);
        job->units += units;
        if (units > job->widest) job->widest = units;
    }
    job->outputs = job->sizes[job->layers];
    job->networks = call->points.len / real / job->dimension;
    job->blocks = (job->rows + BLOCK - 1) / BLOCK;
    job->cached_blocks = 1 + CACHED_INPUT_BYTES / (job->sizes[0] * real * BLOCK);
    job->page_blocks = 1 + PAGE_BYTES / ((job->sizes[0] + job->units) * real * BLOCK);
    job->page_blocks = LESSER(job->page_blocks, LESSER(job->blocks, MOST_PAGE_BLOCKS));
    ptrdiff_t classes = job->outputs == 1 ? 2 : job->outputs;
    job->cells = job->kind == CONFUSION ? classes * classes : 1;
    if (job->kind == OUTPUTS) job->cells = job->outputs * job->blocks * BLOCK;
    return call->points.len == job->networks * job->dimension * real &&
           call->inputs.len == job->blocks * BLOCK * job->sizes[0] * real &&
           call->targets.len == job->blocks * BLOCK * (job->outputs + 1) * real;
}

static int results_fit(const struct call *call) {
    ptrdiff_t size = call->job.kind == OUTPUTS ? sizeof(float) : sizeof(double);
    return call->results.len == call->job.networks * call->job.cells * size;
}

/* If the arguments fit, gives the job scratch memory for so many columns, after `spare` bytes for
 * the caller. Otherwise, or if there is no memory, sets an exception and returns 0. */
static int prepare(struct call *call, int fits, ptrdiff_t columns, ptrdiff_t spare) {
    if (!fits) {
        PyErr_SetString(PyExc_ValueError, "the kernel's arguments do not fit together");
        return 0;
    }
    call->memory = malloc(spare + ALIGNMENT + columns * BLOCK * sizeof(float));
    if (!call->memory) {
        PyErr_NoMemory();
        return 0;
    }
    char *start = call->memory + spare;
    call->job.scratch[0] = (float *)(start + ALIGNMENT - (uintptr_t)start % ALIGNMENT);
    call->job.scratch[1] = call->job.scratch[0] + columns / 2 * BLOCK;
    return 1;
}

static PyObject *finish(struct call *call, double answer) {
    free(call->memory);
    Py_buffer *all[] = {&call->sizes, &call->inputs, &call->targets, &call->points, &call->results};
    for (size_t i = 0; i < sizeof all / sizeof *all; i++) PyBuffer_Release(all[i]);
    return PyErr_Occurred() ? NULL : PyFloat_FromDouble(answer);
}

static PyObject *score(PyObject *self, PyObject *args) {
    (void)self;
    struct call call = {0};
    if (!PyArg_ParseTuple(args, CALL_FORMAT, CALL_FIELDS(call))) return NULL;
    int fits = complete_job(&call) && results_fit(&call);
    if (prepare(&call, fits, 2 * call.job.widest, 0)) {
        Py_BEGIN_ALLOW_THREADS
        WITHOUT_DENORMALS(variants[call.job.variant].score(&call.job, NULL));
        Py_END_ALLOW_THREADS
    }
    return finish(&call, (double)call.job.networks * call.job.rows);
}

/* Screens on the reordered rows, then scores the survivors as `score` would. So their sums do not
 * depend on that order. */
static double screen_and_score(const struct job *job, const struct job *reordered,
                               const double *limits, char *is_loser) {
    double rows_met = variants[job->variant].screen(reordered, limits, is_loser);
    variants[job->variant].score(job, is_loser);
    for (ptrdiff_t network = 0; network < job->networks; network++) {
        if (is_loser[network]) ((double *)job->results)[network * job->cells] = INFINITY;
        else rows_met += job->rows;
    }
    return rows_met;
}

static PyObject *score_within(PyObject *self, PyObject *args) {
    (void)self;
    struct call call = {0};
    Py_buffer inputs, targets, limits;
    if (!PyArg_ParseTuple(args, CALL_FORMAT "y*y*y*", CALL_FIELDS(call), &inputs, &targets, &limits))
        return NULL;
    int fits = complete_job(&call) && results_fit(&call) && call.job.kind != OUTPUTS &&
               inputs.len == call.inputs.len && targets.len == call.targets.len &&
               limits.len == call.job.networks * (ptrdiff_t)sizeof(double);
    double rows_met = 0;
    if (prepare(&call, fits, 2 * call.job.widest, call.job.networks)) {
        struct job reordered = call.job;
        reordered.inputs = inputs.buf, reordered.targets = targets.buf;
        Py_BEGIN_ALLOW_THREADS
        WITHOUT_DENORMALS(rows_met = screen_and_score(&call.job, &reordered, limits.buf, call.memory));
        Py_END_ALLOW_THREADS
    }
    PyBuffer_Release(&inputs), PyBuffer_Release(&targets), PyBuffer_Release(&limits);
    return finish(&call, rows_met);
}

static PyObject *gradient(PyObject *self, PyObject *args) {
    (void)self;
    struct call call = {0};
    if (!PyArg_ParseTuple(args, CALL_FORMAT, CALL_FIELDS(call))) return NULL;
    int fits = complete_job(&call) && call.job.networks == 1 && call.job.kind != OUTPUTS &&
               call.job.kind != CONFUSION &&
               call.results.len == call.job.dimension * (ptrdiff_t)sizeof(double);
    double sum = 0;
    if (prepare(&call, fits, call.job.page_blocks * call.job.units, 0)) {
        Py_BEGIN_ALLOW_THREADS
        WITHOUT_DENORMALS(sum = variants[call.job.variant].gradient(&call.job));
        Py_END_ALLOW_THREADS
    }
    return finish(&call, sum);
}

static PyObject *instruction_sets(PyObject *self, PyObject *unused) {
    (void)self, (void)unused;
    PyObject *names = PyTuple_New(usable_variants());
    for (int variant = 0; names && variant < usable_variants(); variant++) {
        PyObject *name = PyUnicode_FromString(variants[variant].name);
        if (!name || PyTuple_SetItem(names, variant, name) < 0) Py_CLEAR(names);
    }
    return names;
}

static PyMethodDef methods[] = {
    {"score", score, METH_VARARGS,
     "Write each network's outputs, or add its sum, to the results. Return the rows met."},
    {"score_within", score_within, METH_VARARGS,
     "Like score, but a network that is sure to pass its limit gets infinity."},
    {"gradient", gradient, METH_VARARGS,
     "Add one network's gradient to the results, and return its sum."},
    {"instruction_sets", instruction_sets, METH_NOARGS,
     "The variants that this processor runs, slowest first."},
    {NULL, NULL, 0, NULL},
};

static struct PyModuleDef module = {
    PyModuleDef_HEAD_INIT, .m_name = "_kernel", .m_methods = methods
};

PyMODINIT_FUNC PyInit__kernel(void) { return PyModuleDef_Init(&module); }
