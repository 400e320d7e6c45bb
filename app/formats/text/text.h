// Text as a plain array: one column on the way in, and one value a line on the way out.
#ifndef APP_FORMATS_TEXT_TEXT_H
#define APP_FORMATS_TEXT_TEXT_H

#include "app/formats/format.h"

// Local. Returns false, with errno set, if a write fails.
bool write_text(FILE *file, distscan_dtype dtype, const void *elements, uint64_t count);

#endif
