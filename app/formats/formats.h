// The formats that the command knows.
#ifndef APP_FORMATS_FORMATS_H
#define APP_FORMATS_FORMATS_H

#include "app/formats/format.h"

// The command keeps arrays of its own in this one.
extern const format raw_format;

// From 0; NULL after the last.
const format *format_at(unsigned index);

// By the extension; NULL if that says nothing. The standard streams are text.
const format *format_of_path(const char *path);

// As in ".npy, .bin or .h5:/dataset", and "npy, raw or hdf5".
typedef struct format_list {
  char text[256];
} format_list;
format_list list_extensions(void);
format_list list_format_names(void);

#endif
