// The compiled part of the Python package.
#ifndef DS_PYTHON_MODULE_H
#define DS_PYTHON_MODULE_H

#include "python/native/abi.h"

// Each is a function of the module; _native.pyi has their arguments.
PyObject *ds_signature(PyObject *module, PyObject *const *given, Py_ssize_t count);
PyObject *ds_replay(PyObject *module, PyObject *const *given, Py_ssize_t count);
PyObject *ds_adjoint(PyObject *module, PyObject *given);
PyObject *ds_number_strings(PyObject *module, PyObject *const *given, Py_ssize_t count);

#endif
