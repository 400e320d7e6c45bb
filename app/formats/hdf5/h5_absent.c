// In place of the other h5 files, in a build without HDF5.
#include "app/formats/absent.h"
#include "app/formats/hdf5/h5.h"

const char *h5_version(void) { return "none: built without it"; }

DEFINE_ABSENT_FORMAT(hdf5_format, "HDF5", HDF5_TRAITS);
