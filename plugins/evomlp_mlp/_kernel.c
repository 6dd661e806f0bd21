/* Scores a population of multilayer perceptrons, with rows in the vector lanes.
 *
 * This file is the Python binding and the choice of instructions. The arithmetic is in
 * _kernel_body.h, which is compiled once for each instruction set. kernel.py packs the data into
 * blocks of BLOCK rows, column by column.
 */
#define Py_LIMITED_API 0x030B0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>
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

/* Both enums are in the order of the tuples in kernel.py. */
enum activation { SIGMOID, TANH, RELU, LINEAR, SOFTMAX, ACTIVATIONS };
enum kind { OUTPUTS, SQUARED_ERROR, ABSOLUTE_ERROR, LOG_LOSS, CONFUSION, KINDS };

struct job {
    const float *points, *inputs, *targets;
    const int32_t *sizes;
    ptrdiff_t networks, dimension, rows, layers, classes;
    int hidden, output, kind;
    float slant, threshold; /* the threshold applies before the output's activation */
    float *scratch[2];
    void *results;
};

#define INLINE static inline __attribute__((always_inline)) TARGET

#define NAME(name) name##_baseline
#define TARGET
#define LANES 4
#define TILE_VECTORS 2
#define TILE_UNITS 4
#include "_kernel_body.h"

#if defined(__x86_64__)
#define NAME(name) name##_avx2
#define TARGET __attribute__((target("avx2,fma")))
#define LANES 8
#define TILE_VECTORS 2
#define TILE_UNITS 6
#include "_kernel_body.h"

#define NAME(name) name##_avx512
#define TARGET __attribute__((target("avx512f,avx512dq,avx2,fma")))
#define LANES 16
#define TILE_VECTORS 4
#define TILE_UNITS 6
#include "_kernel_body.h"
#endif

static const struct {
    const char *name;
    void (*run)(const struct job *);
} variants[] = {
    {"baseline", run_baseline},
#if defined(__x86_64__)
    {"avx2", run_avx2},
    {"avx512", run_avx512},
#endif
};

static int usable_variants(void) {
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") ? 3 : 2;
#endif
    return 1;
}

static void run_without_denormals(int variant, const struct job *job) {
#if defined(__x86_64__)
    /* Saturated sigmoids make denormals, on which some processors are a hundred times slower. */
    unsigned int control = _mm_getcsr();
    _mm_setcsr(control | 0x8040);
    variants[variant].run(job);
    _mm_setcsr(control);
#else
    variants[variant].run(job);
#endif
}

/* Completes the job from its buffers' lengths in bytes. Returns the number of units in the widest
 * layer, or 0 if the lengths do not fit together. */
static ptrdiff_t complete_job(struct job *job, Py_ssize_t points, Py_ssize_t inputs,
                              Py_ssize_t targets, Py_ssize_t results) {
    const ptrdiff_t real = sizeof(float);
    if (job->layers < 1 || job->rows < 1 || job->rows > inputs || job->sizes[0] < 1) return 0;
    if (job->hidden < 0 || job->hidden >= SOFTMAX ||
        job->output < 0 || job->output >= ACTIVATIONS) return 0;
    if (job->kind < 0 || job->kind >= KINDS) return 0;
    ptrdiff_t widest = 0, outputs = job->sizes[job->layers],
              padded = (job->rows + BLOCK - 1) / BLOCK * BLOCK;
    for (ptrdiff_t layer = 0; layer < job->layers; layer++) {
        ptrdiff_t units = job->sizes[layer + 1];
        if (units < 1) return 0;
        job->dimension += units * (job->sizes[layer] + (ptrdiff_t)1);
        widest = units > widest ? units : widest;
    }
    job->networks = points / real / job->dimension;
    job->classes = outputs == 1 ? 2 : outputs;
    ptrdiff_t result_bytes =
        job->kind == OUTPUTS     ? outputs * padded * real
        : job->kind == CONFUSION ? job->classes * job->classes * (ptrdiff_t)sizeof(double)
                                 : (ptrdiff_t)sizeof(double);
    int fits = points == job->networks * job->dimension * real &&
               inputs == padded * job->sizes[0] * real &&
               targets == padded * (outputs + 1) * real &&
               results == job->networks * result_bytes;
    return fits ? widest : 0;
}

static PyObject *score(PyObject *self, PyObject *args) {
    (void)self;
    struct job job = {0};
    Py_buffer points, inputs, targets, sizes, results;
    Py_ssize_t rows;
    int variant;
    if (!PyArg_ParseTuple(args, "iiy*y*y*ny*iiffw*", &variant, &job.kind, &points, &inputs,
                          &targets, &rows, &sizes, &job.hidden, &job.output, &job.slant,
                          &job.threshold, &results))
        return NULL;
    job.points = points.buf, job.inputs = inputs.buf, job.targets = targets.buf,
    job.results = results.buf;
    job.sizes = sizes.buf, job.layers = sizes.len / (Py_ssize_t)sizeof(int32_t) - 1,
    job.rows = rows;
    ptrdiff_t widest = complete_job(&job, points.len, inputs.len, targets.len, results.len);
    char *memory = NULL;
    if (!widest || variant < 0 || variant >= usable_variants()) {
        PyErr_SetString(PyExc_ValueError, "the kernel's arguments do not fit together");
    } else if (!(memory = malloc(2 * widest * BLOCK * sizeof(float) + ALIGNMENT))) {
        PyErr_NoMemory();
    } else {
        job.scratch[0] = (float *)(memory + ALIGNMENT - (uintptr_t)memory % ALIGNMENT);
        job.scratch[1] = job.scratch[0] + widest * BLOCK;
        Py_BEGIN_ALLOW_THREADS
        run_without_denormals(variant, &job);
        Py_END_ALLOW_THREADS
        free(memory);
    }
    Py_buffer *buffers[] = {&points, &inputs, &targets, &sizes, &results};
    for (size_t i = 0; i < sizeof buffers / sizeof *buffers; i++) PyBuffer_Release(buffers[i]);
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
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
     "Write each network's outputs, or add its sum, to the results."},
    {"instruction_sets", instruction_sets, METH_NOARGS,
     "The variants that this processor runs, slowest first."},
    {NULL, NULL, 0, NULL},
};

static struct PyModuleDef module = {
    PyModuleDef_HEAD_INIT, .m_name = "_kernel", .m_methods = methods
};

PyMODINIT_FUNC PyInit__kernel(void) { return PyModuleDef_Init(&module); }
