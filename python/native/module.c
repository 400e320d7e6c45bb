#include "python/native/module.h"

#include "python/native/signature.h"

#define FAST(function) (PyCFunction)(void (*)(void))(function), METH_FASTCALL

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void) {
  static PyMethodDef functions[] = {
      {"signature", FAST(ds_signature), "What a scan's route is kept by, or None."},
      {"replay", FAST(ds_replay), "Scans by a known route, or gives None."},
      {"adjoint", ds_adjoint, METH_VARARGS, "The fields that describe linear's gradient."},
      {"number_strings", FAST(ds_number_strings), "Writes uint32 numbers; gives the distinct."},
      {0}};
  static PyModuleDef module = {PyModuleDef_HEAD_INIT, .m_name = "distscan._native", .m_size = -1,
                               .m_methods = functions};
  return ds_find_names() ? PyModule_Create(&module) : NULL;
}
