// Text of any length.
#ifndef DS_BASE_TEXT_H
#define DS_BASE_TEXT_H

// As sprintf, into memory that the caller frees; NULL if there is none.
char *ds_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

// An environment variable; NULL if it is unset or empty.
const char *ds_variable(const char *name);

#endif
