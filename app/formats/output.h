// Writing an array into a target, in any format. All are local.
#ifndef APP_FORMATS_OUTPUT_H
#define APP_FORMATS_OUTPUT_H

#include "app/formats/format.h"

// Whether each element has its place in the file, so that any process can write it there.
bool has_places(const output_file *out);

// Whether output_put takes the parts in any order.
static inline bool takes_any_order(const output_file *out) {
  return out->kind->put || has_places(out);
}

// Writes all but the elements. A file with places gets its full length at once. Call output_finish
// whether or not this succeeds.
distscan_status output_start(output_file *out);

distscan_status output_put(output_file *out, const array_part *part);
// Fills it from arrays of its type, from their element `first` on. Several go side by side.
distscan_status output_copy(output_file *out, array_file *const columns[], int count,
                            uint64_t first);
// For text that the caller has laid out.
distscan_status output_bytes(output_file *out, const void *bytes, size_t size);

// Leaves the target ready to be flushed. Passes on a `status` that has already failed.
distscan_status output_finish(output_file *out, distscan_status status);

#endif
