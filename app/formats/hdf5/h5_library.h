// What reading and writing HDF5 share.
#ifndef APP_FORMATS_HDF5_H5_LIBRARY_H
#define APP_FORMATS_HDF5_H5_LIBRARY_H

#include <hdf5.h>

#include "app/formats/hdf5/h5.h"

extern const format hdf5_format;

// Before any other call, on each thread: it keeps the library from printing its errors.
void h5_start(void);

// The format's `start`: has the output's copy of the old file hold a contiguous dataset, for the
// ranks to fill as they would a raw file.
distscan_status h5_make_room(output_file *out);

// Adds to the array's files all those that the dataset takes elements from. Fails if any of the
// elements are missing, for which the library would give zeros or the fill value.
distscan_status h5_check_sources(hid_t dataset, array_file *array);

// The library's own words for the latest failure. Any other call to it forgets them.
typedef struct h5_words {
  char text[256];
} h5_words;
h5_words h5_reason(void);

// A new type for elements as they lie in memory. Bool and float16 are as h5py has them.
hid_t h5_type_of(distscan_dtype dtype);

// Closes an object of any kind; one that failed to open is ignored.
void h5_release(hid_t object);

#endif
