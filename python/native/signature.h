// Reads a call's arguments. Its signature is all that Python's checks depend on, which leaves out
// the arrays' addresses and extents.
#ifndef DS_PYTHON_SIGNATURE_H
#define DS_PYTHON_SIGNATURE_H

#include "python/native/abi.h"

#include <stdbool.h>

typedef struct ds_array {
  void *address, *stream;
  int dimensions;
  uint64_t shape[DISTSCAN_MAX_DIMENSIONS];
} ds_array;

static inline bool ds_have_one_shape(const ds_array *one, const ds_array *other) {
  return one->dimensions == other->dimensions &&
         memcmp(one->shape, other->shape, (size_t)one->dimensions * sizeof *one->shape) == 0;
}

typedef struct ds_call {
  ds_array x, out;
  PyObject *x_object, *out_object; // borrowed; the second may be NULL
  void *keys, *coeffs;
  // The parameters of a load and a store, which then take the place of x and the output.
  void *operands[2 * DISTSCAN_MAX_OPERANDS];
  bool has_operands;
  int axis;            // -1 if the array is flattened
  uint64_t extents[3]; // before the axis, along it and after it
} ds_call;

typedef struct ds_python_names {
  PyObject *ndarray, *interface, *dtype, *acquire, *release;
} ds_python_names;

extern ds_python_names ds_names;
bool ds_find_names(void);

// `given` is the glances, x, op, axis, options, and whether `comm` was left out. Gives a new
// reference, or NULL if no route can serve the call; an exception may then be set.
PyObject *ds_read_call(PyObject *const *given, ds_call *call);

// False unless it is packed.
bool ds_read_numpy(PyObject *object, ds_array *array);

#endif
