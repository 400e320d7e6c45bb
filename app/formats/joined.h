// Several files as one array. Only one of them is open at a time, and each is decoded by its own
// attributes. Both calls are local, and start as a format's `open` does.
#ifndef APP_FORMATS_JOINED_H
#define APP_FORMATS_JOINED_H

#include "app/formats/format.h"

// Looks at each part, and sets their starts. `parts` must outlive the array. If any part cannot be
// read where it lies, all are spooled.
distscan_status joined_open(const read_request *request, const part_list *parts, array_file *array);

// In another process, which has been given the layout and the starts.
distscan_status joined_open_again(const read_request *request, const part_list *parts,
                                  array_file *array);

// The one that holds an index of the first dimension.
int part_holding(const part_list *parts, uint64_t index);

#endif
