// The backward pass of y[i] = a[i] y[i - 1] + x[i], as one scan from the other end:
//
//   dx[i] = dy[i] + a[i + 1] dx[i + 1]        da[i] = dx[i] y[i - 1]
//
// A stretch keeps its latest a apart, until the next one joins it. So no element needs its
// neighbour's a, which may lie in another segment or on another rank. It keeps its latest
// y[i - 1] too, since a GPU's stores cannot wait for a load.
#include "python/native/module.h"

#include "base/half.h"

// A GPU issues several such loads at once.
#define fetch(address) (*(address))
#define FOR_THE_GPU "#define fetch(address) __ldg(address)\n"

// `before` is y, or each element's earlier state. It is read `shift` elements on, up to `last`.
#define DEFINE_ADJOINT(name, stored, real, widen, narrow)                                          \
  DISTSCAN_SOURCE(                                                                                 \
      name##_source, typedef stored name##_stored;                                                 \
      typedef struct name##_stretch { real slope, value, coeff, before; } name##_stretch;          \
      typedef struct name##_arrays {                                                               \
        const name##_stored *dy, *a, *before;                                                      \
        name##_stored *dx, *da;                                                                    \
        uint64_t shift, last;                                                                      \
      } name##_arrays;                                                                             \
      static name##_stretch name##_load(const name##_arrays *at, uint64_t i) {                     \
        const uint64_t near = i + at->shift < at->last ? i + at->shift : at->last;                 \
        const name##_stretch own = {1, widen(fetch(at->dy + i)), widen(fetch(at->a + i)),          \
                                    widen(fetch(at->before + near))};                              \
        return own;                                                                                \
      } static name##_stretch name##_join(name##_stretch left, name##_stretch right) {             \
        const real link = right.slope * left.coeff;                                                \
        right.slope = link * left.slope, right.value += link * left.value;                         \
        return right;                                                                              \
      } static void name##_store(const name##_arrays *at, uint64_t i, name##_stretch prefix) {     \
        at->dx[i] = narrow(prefix.value), at->da[i] = narrow(prefix.value * prefix.before);        \
      });                                                                                          \
  DISTSCAN_JOIN(name##_joining, name##_join, name##_stretch);                                      \
  DISTSCAN_LOAD(name##_loading, name##_load, name##_stretch, name##_arrays);                       \
  DISTSCAN_STORE(name##_storing, name##_store, name##_stretch, name##_arrays)

DEFINE_ADJOINT(f16, uint16_t, float, ds_from_float16, ds_to_float16);
DEFINE_ADJOINT(bf16, uint16_t, float, ds_from_bfloat16, ds_to_bfloat16);
DEFINE_ADJOINT(f32, float, float, +, +);
DEFINE_ADJOINT(f64, double, double, +, +);

static PyObject *describe(const char *source, const distscan_function *join,
                          const distscan_function *load, const distscan_function *store) {
  return Py_BuildValue("Nnnn", PyBytes_FromFormat(FOR_THE_GPU "%s", source), (Py_ssize_t)join,
                       (Py_ssize_t)load, (Py_ssize_t)store);
}

#define DESCRIBE(name) describe(name##_source, &name##_joining, &name##_loading, &name##_storing)

PyObject *ds_adjoint(PyObject *module, PyObject *dtype) {
  (void)module;
  switch (PyLong_AsLong(dtype)) {
  case DISTSCAN_FLOAT16: return DESCRIBE(f16);
  case DISTSCAN_BFLOAT16: return DESCRIBE(bf16);
  case DISTSCAN_FLOAT32: return DESCRIBE(f32);
  case DISTSCAN_FLOAT64: return DESCRIBE(f64);
  default: return PyErr_Format(PyExc_TypeError, "the type must be a real float");
  }
}
