// The backward pass of y[i] = a[i] y[i - 1] + x[i], as one exclusive scan from the other end. With
// m[i] the gradient of y[i - 1]:
//
//   m[i] = a[i] (dy[i] + m[i + 1])        dx[i] = dy[i] + m[i + 1]        da[i] = dx[i] y[i - 1]
//
// So no element needs its neighbour's a, which may lie in another segment or on another rank.
#include "python/native/module.h"

#include "base/half.h"
#include "base/names.h"

#define OPERANDS(name, access_before)                                                              \
  {                                                                                                \
    DISTSCAN_OPERAND(DISTSCAN_READ, name##_arrays, dy),                                            \
        DISTSCAN_OPERAND(DISTSCAN_READ, name##_arrays, a),                                         \
        DISTSCAN_OPERAND(access_before, name##_arrays, before),                                    \
        DISTSCAN_OPERAND(DISTSCAN_WRITE, name##_arrays, dx),                                       \
        DISTSCAN_OPERAND(DISTSCAN_WRITE, name##_arrays, da)                                        \
  }

// `before` has each element's earlier state: in its own place or, as y does, in the next.
#define DEFINE_ADJOINT(name, stored, real, widen, narrow)                                          \
  DISTSCAN_SOURCE(                                                                                 \
      name##_source, typedef stored name##_stored;                                                 \
      typedef struct name##_map { real slope, value; } name##_map; typedef struct name##_arrays {  \
        const name##_stored *dy, *a, *before;                                                      \
        name##_stored *dx, *da;                                                                    \
      } name##_arrays;                                                                             \
      static name##_map name##_load(const name##_arrays *at, uint64_t i) {                         \
        const name##_map own = {widen(at->a[i]), widen(at->a[i]) * widen(at->dy[i])};              \
        return own;                                                                                \
      } static name##_map name##_join(name##_map left, name##_map right) {                         \
        right.value += right.slope * left.value, right.slope *= left.slope;                        \
        return right;                                                                              \
      } static void name##_store(const name##_arrays *at, uint64_t i, name##_map later) {          \
        const real dx = widen(at->dy[i]) + later.value;                                            \
        at->da[i] = narrow(dx * widen(at->before[i])), at->dx[i] = narrow(dx);                     \
      });                                                                                          \
  DISTSCAN_JOIN(name##_joining, name##_join, name##_map);                                          \
  DISTSCAN_LOAD(name##_loading, name##_load, name##_map, name##_arrays);                           \
  DISTSCAN_STORE(name##_storing, name##_store, name##_map, name##_arrays);                         \
  static const distscan_operand name##_operands[][5] = {OPERANDS(name, DISTSCAN_READ),             \
                                                        OPERANDS(name, DISTSCAN_READ_NEXT)}

DEFINE_ADJOINT(f16, uint16_t, float, ds_from_float16, ds_to_float16);
DEFINE_ADJOINT(bf16, uint16_t, float, ds_from_bfloat16, ds_to_bfloat16);
DEFINE_ADJOINT(f32, float, float, +, +);
DEFINE_ADJOINT(f64, double, double, +, +);

#define DESCRIBE(name)                                                                             \
  Py_BuildValue("{sysnsnsnsnsn}", "source", name##_source, "join", (Py_ssize_t)&name##_joining,    \
                "load", (Py_ssize_t)&name##_loading, "store", (Py_ssize_t)&name##_storing,         \
                "operands", (Py_ssize_t)name##_operands[is_next], "operand_count",                 \
                (Py_ssize_t)DS_LENGTH(*name##_operands))

PyObject *ds_adjoint(PyObject *module, PyObject *given) {
  (void)module;
  int dtype, is_next;
  if (!PyArg_ParseTuple(given, "ip", &dtype, &is_next)) return NULL;
  switch (dtype) {
  case DISTSCAN_FLOAT16: return DESCRIBE(f16);
  case DISTSCAN_BFLOAT16: return DESCRIBE(bf16);
  case DISTSCAN_FLOAT32: return DESCRIBE(f32);
  case DISTSCAN_FLOAT64: return DESCRIBE(f64);
  default: return PyErr_Format(PyExc_TypeError, "the type must be a real float");
  }
}
