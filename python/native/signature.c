#include "python/native/signature.h"

#include "base/names.h"

// NumPy's array interface, which needs none of its headers.
typedef struct array_interface {
  int two, dimensions;
  char kind;
  int item_size, flags;
  const Py_ssize_t *shape, *strides;
  void *data;
} array_interface;

enum { CONTIGUOUS = 0x1, ALIGNED = 0x100, NOT_SWAPPED = 0x200 };
enum { GLANCE_ADDRESS, GLANCE_SHAPE, GLANCE_STREAM, GLANCE_TAG };

ds_python_names ds_names;

bool ds_find_names(void) {
  PyObject *numpy = PyImport_ImportModule("numpy");
  if (!numpy) return false;
  ds_names = (ds_python_names){.ndarray = PyObject_GetAttrString(numpy, "ndarray"),
                               .interface = PyUnicode_InternFromString("__array_struct__"),
                               .dtype = PyUnicode_InternFromString("dtype"),
                               .acquire = PyUnicode_InternFromString("acquire"),
                               .release = PyUnicode_InternFromString("release")};
  Py_DECREF(numpy);
  return !PyErr_Occurred();
}

// Takes the reference.
static bool put(PyObject *tuple, Py_ssize_t *place, PyObject *item) {
  return item && PyTuple_SetItem(tuple, (*place)++, item) == 0;
}

// ---- Arrays ----

bool ds_read_numpy(PyObject *object, ds_array *array) {
  const int packed = CONTIGUOUS | ALIGNED | NOT_SWAPPED;
  PyObject *capsule = PyObject_GetAttr(object, ds_names.interface);
  const array_interface *seen = capsule ? PyCapsule_GetPointer(capsule, NULL) : NULL;
  const bool is_read =
      seen && (seen->flags & packed) == packed && seen->dimensions <= DISTSCAN_MAX_DIMENSIONS;
  if (is_read) *array = (ds_array){.address = seen->data, .dimensions = seen->dimensions};
  for (int i = 0; is_read && i < seen->dimensions; i++) array->shape[i] = (uint64_t)seen->shape[i];
  Py_XDECREF(capsule);
  return is_read;
}

static bool read_glance(PyObject *glance, ds_array *array) {
  PyObject *shape = PyTuple_GetItem(glance, GLANCE_SHAPE);
  const Py_ssize_t dimensions = shape ? PyTuple_Size(shape) : -1;
  if (dimensions < 0 || dimensions > DISTSCAN_MAX_DIMENSIONS) return false;
  *array = (ds_array){.address = PyLong_AsVoidPtr(PyTuple_GetItem(glance, GLANCE_ADDRESS)),
                      .stream = PyLong_AsVoidPtr(PyTuple_GetItem(glance, GLANCE_STREAM)),
                      .dimensions = (int)dimensions};
  for (int i = 0; i < dimensions; i++)
    array->shape[i] = PyLong_AsUnsignedLongLong(PyTuple_GetItem(shape, i));
  return !PyErr_Occurred();
}

// Gives what tells its type and device.
static PyObject *read_array(PyObject *glances, PyObject *object, ds_array *array) {
  PyObject *type = (PyObject *)Py_TYPE(object);
  if (type == ds_names.ndarray)
    return ds_read_numpy(object, array) ? PyObject_GetAttr(object, ds_names.dtype) : NULL;
  PyObject *look = PyDict_GetItem(glances, type);
  PyObject *glance = look ? PyObject_CallFunctionObjArgs(look, object, NULL) : NULL;
  const bool is_read = glance && glance != Py_None && read_glance(glance, array);
  PyObject *tag = is_read ? Py_XNewRef(PyTuple_GetItem(glance, GLANCE_TAG)) : NULL;
  Py_XDECREF(glance);
  return tag;
}

static bool lay_out(PyObject *axis, ds_call *call) {
  const ds_array *x = &call->x;
  call->axis = -1;
  if (axis != Py_None) {
    const long given = PyLong_CheckExact(axis) ? PyLong_AsLong(axis) : LONG_MAX;
    if (given < -x->dimensions || given >= x->dimensions || PyErr_Occurred()) return false;
    call->axis = (int)(given < 0 ? given + x->dimensions : given);
  }
  call->extents[0] = call->extents[1] = call->extents[2] = 1;
  for (int i = 0; i < x->dimensions; i++)
    call->extents[call->axis < 0 || i == call->axis ? 1 : i < call->axis ? 0 : 2] *= x->shape[i];
  return x->dimensions > 0;
}

// ---- Options ----

static bool is_named(PyObject *name, const char *text) {
  return PyUnicode_CompareWithASCIIString(name, text) == 0;
}

// Whether equal values of this one's type always mean the same. A float's two zeros do not.
static bool is_constant(PyObject *name, PyObject *value) {
  if (PyFloat_CheckExact(value)) return PyFloat_AsDouble(value) != 0;
  return value == Py_None || PyBool_Check(value) || PyLong_CheckExact(value) ||
         is_named(name, "dtype");
}

// These three give what stands for the value in the signature.
static PyObject *read_beside(PyObject *glances, PyObject *value, const ds_call *call,
                             void **address) {
  ds_array array = {0};
  PyObject *tag =
      Py_TYPE(value) == Py_TYPE(call->x_object) ? read_array(glances, value, &array) : NULL;
  if (!ds_have_one_shape(&array, &call->x)) Py_CLEAR(tag);
  *address = array.address;
  return tag;
}

static PyObject *read_operands(PyObject *glances, PyObject *arrays, ds_call *call) {
  const Py_ssize_t count = PyTuple_Size(arrays);
  PyObject *tags =
      count < 0 || count > (Py_ssize_t)DS_LENGTH(call->operands) ? NULL : PyTuple_New(count);
  for (Py_ssize_t i = 0; tags && i < count;)
    if (!put(tags, &i, read_beside(glances, PyTuple_GetItem(arrays, i), call, &call->operands[i])))
      Py_CLEAR(tags);
  call->has_operands = true;
  return tags;
}

static PyObject *read_option(PyObject *glances, PyObject *name, PyObject *value, ds_call *call) {
  if (is_constant(name, value)) return Py_NewRef(value);
  if (is_named(name, "coeff")) return read_beside(glances, value, call, &call->coeffs);
  if (is_named(name, "keys") || is_named(name, "flags"))
    return read_beside(glances, value, call, &call->keys);
  if (is_named(name, "operands")) return read_operands(glances, value, call);
  if (!is_named(name, "out") || Py_TYPE(value) != Py_TYPE(call->x_object)) return NULL;
  return read_array(glances, call->out_object = value, &call->out);
}

// ---- The call ----

PyObject *ds_read_call(PyObject *const *given, ds_call *call) {
  enum { FIXED_ITEMS = 6, ITEMS_OF_OPTION = 3 };
  PyObject *glances = given[0], *x = given[1], *op = given[2], *options = given[4];
  const Py_ssize_t count = PyDict_Size(options);
  PyObject *signature = count < 0 ? NULL : PyTuple_New(FIXED_ITEMS + ITEMS_OF_OPTION * count);
  if (!signature) return NULL;
  *call = (ds_call){.x_object = x};
  Py_ssize_t place = 0, at = 0;
  // One line, rows and columns each have a plan of their own.
  bool is_read =
      put(signature, &place, read_array(glances, x, &call->x)) && lay_out(given[3], call) &&
      put(signature, &place, Py_NewRef((PyObject *)Py_TYPE(x))) &&
      put(signature, &place, Py_NewRef(op)) && put(signature, &place, Py_NewRef(given[5])) &&
      put(signature, &place, PyLong_FromVoidPtr(call->x.stream)) &&
      put(signature, &place, PyLong_FromLong((call->extents[0] > 1) + 2 * (call->extents[2] > 1)));
  for (PyObject *name, *value; is_read && PyDict_Next(options, &at, &name, &value);)
    is_read = put(signature, &place, Py_NewRef(name)) &&
              put(signature, &place, Py_NewRef((PyObject *)Py_TYPE(value))) &&
              put(signature, &place, read_option(glances, name, value, call));
  if (!is_read || PyObject_Hash(signature) == -1) Py_CLEAR(signature);
  return signature;
}
