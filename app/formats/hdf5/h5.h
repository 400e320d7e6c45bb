// HDF5 datasets, named FILE.h5:/dataset. Only the library's serial calls are used, which its
// parallel build has too. Without the library, reading and writing fail and say so.
#ifndef APP_FORMATS_HDF5_H5_H
#define APP_FORMATS_HDF5_H5_H

#include "app/formats/format.h"

// As in "1.10.8", or why there is none.
const char *h5_version(void);

// The start of the format's table.
#define HDF5_TRAITS                                                                                \
  .name = "hdf5", .extensions = {".h5", ".hdf5"},                                                  \
  .summary = "a dataset, as in FILE.h5:/group/dataset", .dataset = ":/dataset"

#endif
