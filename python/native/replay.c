// The call path of a scan that Python has checked before: the same call on other arrays, of any
// length. Whatever is new or wrong goes back to Python, which alone knows what to say.
#include "python/native/module.h"
#include "python/native/signature.h"

// The fields of a Route in _kept.py.
enum { CONTEXT, DESCRIPTION, PLAN, THREADS, EMPTY, EMPTY_LIKE, ADDRESS_OF, WILL_WRITE };

static void *pointer_in(PyObject *route, int field) {
  return PyLong_AsVoidPtr(PyTuple_GetItem(route, field));
}

static PyObject *call_field(PyObject *route, int field, PyObject *argument) {
  return PyObject_CallFunctionObjArgs(PyTuple_GetItem(route, field), argument, NULL);
}

// ---- The output ----

static ds_array shape_of_output(PyObject *route, const ds_call *call) {
  const distscan_description *description = pointer_in(route, DESCRIPTION);
  ds_array out = call->axis < 0 ? (ds_array){.dimensions = 1} : call->x;
  out.shape[call->axis < 0 ? 0 : call->axis] =
      call->extents[1] + (description->form == DISTSCAN_OFFSETS);
  return out;
}

static PyObject *new_array(PyObject *route, const ds_call *call, const ds_array *wanted) {
  if (PyTuple_GetItem(route, EMPTY_LIKE) != Py_None && ds_have_one_shape(wanted, &call->x))
    return call_field(route, EMPTY_LIKE, call->x_object);
  PyObject *shape = PyTuple_New(wanted->dimensions);
  for (int i = 0; shape && i < wanted->dimensions; i++) {
    PyObject *extent = PyLong_FromUnsignedLongLong(wanted->shape[i]);
    if (!extent || PyTuple_SetItem(shape, i, extent)) Py_CLEAR(shape);
  }
  PyObject *out = shape ? call_field(route, EMPTY, shape) : NULL;
  Py_XDECREF(shape);
  return out;
}

// The library refuses one that overlaps an input.
static PyObject *given_output(PyObject *route, const ds_call *call, void **address) {
  const ds_array wanted = shape_of_output(route, call);
  if (!ds_have_one_shape(&wanted, &call->out)) return NULL;
  PyObject *allowed = call_field(route, WILL_WRITE, call->out_object);
  if (!allowed) return NULL;
  Py_DECREF(allowed);
  *address = call->out.address;
  return Py_NewRef(call->out_object);
}

static PyObject *new_output(PyObject *route, const ds_call *call, void **address) {
  const ds_array wanted = shape_of_output(route, call);
  PyObject *out = new_array(route, call, &wanted);
  if (!out) return NULL;
  if (PyTuple_GetItem(route, ADDRESS_OF) == Py_None) {
    ds_array array;
    if (ds_read_numpy(out, &array)) *address = array.address;
  } else {
    PyObject *number = call_field(route, ADDRESS_OF, out);
    if (number) *address = PyLong_AsVoidPtr(number);
    Py_XDECREF(number);
  }
  if (PyErr_Occurred()) Py_CLEAR(out);
  return out;
}

// ---- The scan ----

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
  if (call->has_operands) {
    arguments.in = NULL, arguments.parameters = call->operands;
    return run(route, &arguments) ? NULL : Py_NewRef(Py_True);
  }
  PyObject *out = (call->out_object ? given_output : new_output)(route, call, &arguments.out);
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
static bool call_lock(PyObject *lock, PyObject *method) {
  PyObject *type, *value, *trace;
  PyErr_Fetch(&type, &value, &trace);
  PyObject *result = PyObject_CallMethodObjArgs(lock, method, NULL);
  Py_XDECREF(result);
  if (type) PyErr_Restore(type, value, trace);
  return result != NULL;
}

PyObject *ds_signature(PyObject *module, PyObject *const *given, Py_ssize_t count) {
  (void)module;
  if (count != 6) return PyErr_Format(PyExc_TypeError, "signature takes 6 arguments");
  return or_none(ds_read_call(given, &(ds_call){0}));
}

PyObject *ds_replay(PyObject *module, PyObject *const *given, Py_ssize_t count) {
  (void)module;
  if (count != 8) return PyErr_Format(PyExc_TypeError, "replay takes 8 arguments");
  PyObject *lock = given[0], *routes = given[1], *out = NULL;
  ds_call call;
  PyObject *signature = PyDict_Size(routes) > 0 ? ds_read_call(given + 2, &call) : NULL;
  if (signature && call_lock(lock, ds_names.acquire)) { // no route is dropped while that is held
    PyObject *route = PyDict_GetItemWithError(routes, signature);
    if (route) out = follow(route, &call);
    if (!call_lock(lock, ds_names.release)) Py_CLEAR(out);
  }
  Py_XDECREF(signature);
  return or_none(out);
}
