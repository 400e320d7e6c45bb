// The call path of a scan that Python has checked before: the same call on other arrays, of any
// length. Whatever is new or wrong goes back to Python, which alone knows what to say.
#include "python/native/signature.h"

// The fields of a Route in _kept.py.
enum { CONTEXT, DESCRIPTION, PLAN, THREADS, ALLOCATE, ADDRESS_OF };

static void *pointer_in(PyObject *route, int field) {
  return PyLong_AsVoidPtr(PyTuple_GetItem(route, field));
}

static PyObject *output_shape(const ds_call *call, bool has_one_more) {
  const bool is_flat = call->axis < 0;
  const int dimensions = is_flat ? 1 : call->x.dimensions;
  PyObject *shape = PyTuple_New(dimensions);
  for (int i = 0; shape && i < dimensions; i++) {
    PyObject *extent = PyLong_FromUnsignedLongLong(
        is_flat || i == call->axis ? call->extents[1] + has_one_more : call->x.shape[i]);
    if (!extent || PyTuple_SetItem(shape, i, extent)) Py_CLEAR(shape);
  }
  return shape;
}

static PyObject *allocate(PyObject *route, const ds_call *call, void **address) {
  const distscan_description *description = pointer_in(route, DESCRIPTION);
  PyObject *shape = output_shape(call, description->form == DISTSCAN_OFFSETS);
  PyObject *out =
      shape ? PyObject_CallFunctionObjArgs(PyTuple_GetItem(route, ALLOCATE), shape, NULL) : NULL;
  Py_XDECREF(shape);
  if (!out) return NULL;
  PyObject *address_of = PyTuple_GetItem(route, ADDRESS_OF);
  if (address_of == Py_None) {
    ds_array array;
    if (ds_read_numpy(out, &array)) *address = array.address;
  } else {
    PyObject *number = PyObject_CallFunctionObjArgs(address_of, out, NULL);
    if (number) *address = PyLong_AsVoidPtr(number);
    Py_XDECREF(number);
  }
  if (PyErr_Occurred()) Py_CLEAR(out);
  return out;
}

static distscan_status run(PyObject *route, const distscan_arguments *arguments) {
  distscan_context *context = pointer_in(route, CONTEXT);
  const distscan_description *description = pointer_in(route, DESCRIPTION);
  distscan_plan *plan = pointer_in(route, PLAN);
  const int threads = (int)PyLong_AsLong(PyTuple_GetItem(route, THREADS));
  PyThreadState *python = PyEval_SaveThread();
  distscan_status status = plan ? distscan_set_arguments(plan, arguments)
                                : distscan_context_set_threads(context, threads);
  if (!status)
    status = plan ? distscan_start(plan) : distscan_run_once(context, description, arguments, NULL);
  PyEval_RestoreThread(python);
  return status;
}

static PyObject *follow(PyObject *route, const ds_call *call) {
  distscan_arguments arguments = {.size = sizeof arguments,
                                  .dimensions = 3,
                                  .axis = 1,
                                  .shape = call->extents,
                                  .in = call->x.address,
                                  .keys = call->keys,
                                  .coeffs = call->coeffs,
                                  .stream = call->x.stream};
  PyObject *out = allocate(route, call, &arguments.out);
  if (out && run(route, &arguments)) Py_CLEAR(out);
  return out;
}

// Python will meet any fault again. An interrupt it would not.
static PyObject *or_none(PyObject *result) {
  if (result || (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_Exception))) return result;
  PyErr_Clear();
  return Py_NewRef(Py_None);
}

// Keeps an exception that is set.
static bool call_lock(PyObject *lock, const char *method) {
  PyObject *type, *value, *trace;
  PyErr_Fetch(&type, &value, &trace);
  PyObject *result = PyObject_CallMethod(lock, method, NULL);
  Py_XDECREF(result);
  if (type) PyErr_Restore(type, value, trace);
  return result != NULL;
}

PyObject *ds_signature(PyObject *module, PyObject *const *given, Py_ssize_t count) {
  (void)module;
  if (count != 5) return PyErr_Format(PyExc_TypeError, "signature takes 5 arguments");
  return or_none(ds_read_call(given, &(ds_call){0}));
}

PyObject *ds_replay(PyObject *module, PyObject *const *given, Py_ssize_t count) {
  (void)module;
  if (count != 7) return PyErr_Format(PyExc_TypeError, "replay takes 7 arguments");
  PyObject *lock = given[0], *routes = given[1], *out = NULL;
  ds_call call;
  PyObject *signature = PyDict_Size(routes) > 0 ? ds_read_call(given + 2, &call) : NULL;
  if (signature && call_lock(lock, "acquire")) { // no route is dropped while that is held
    PyObject *route = PyDict_GetItemWithError(routes, signature);
    if (route) out = follow(route, &call);
    if (!call_lock(lock, "release")) Py_CLEAR(out);
  }
  Py_XDECREF(signature);
  return or_none(out);
}
