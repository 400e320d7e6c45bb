// Formats that people bring and the command cannot read, each with a way to convert it.
#ifndef APP_FORMATS_FOREIGN_H
#define APP_FORMATS_FOREIGN_H

#include "app/common/errors.h"

// Each fails if the file is of one, by its extension or by its first bytes.
distscan_status refuse_foreign_name(const char *name);
distscan_status refuse_foreign_bytes(const char *name, const void *start, size_t size);

#endif
