// The compiled part of the Python package. It keeps to the stable ABI of Python 3.10.
#ifndef DS_PYTHON_MODULE_H
#define DS_PYTHON_MODULE_H

#define Py_LIMITED_API 0x030A0000
#include <Python.h>

#include "distscan_core.h"

// Each is a function of the module; _native.pyi has their arguments.
PyObject *ds_signature(PyObject *module, PyObject *const *given, Py_ssize_t count);
PyObject *ds_replay(PyObject *module, PyObject *const *given, Py_ssize_t count);
PyObject *ds_adjoint(PyObject *module, PyObject *dtype);

#endif
