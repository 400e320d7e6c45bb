// The table of a format whose library the build lacks: reading and writing fail, and say so.
#ifndef APP_FORMATS_ABSENT_H
#define APP_FORMATS_ABSENT_H

#include "app/formats/format.h"

#define DEFINE_ABSENT_FORMAT(table, library, traits)                                               \
  static distscan_status refuse(const char *name) {                                                \
    return BAD_INPUT(                                                                              \
        "%s: distscan was built without " library "; install its headers and build again", name);  \
  }                                                                                                \
  static distscan_status refuse_to_read(const read_request *request, array_file *array) {          \
    return (void)request, refuse(array->name);                                                     \
  }                                                                                                \
  static distscan_status refuse_to_write(output_file *out) { return refuse(out->name); }           \
  const format table = {traits, .open = refuse_to_read, .start = refuse_to_write}

#endif
