// The extension keeps to the stable ABI of Python 3.10, so one build serves every later one.
#ifndef DS_PYTHON_ABI_H
#define DS_PYTHON_ABI_H

#define Py_LIMITED_API 0x030A0000
#include <Python.h>

#include "distscan_core.h"

#endif
