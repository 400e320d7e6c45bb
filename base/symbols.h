// Functions of a library that is opened at run time.
#ifndef DS_BASE_SYMBOLS_H
#define DS_BASE_SYMBOLS_H

#include <dlfcn.h>
#include <string.h>

// Sets the function pointer at `pointer`. If there is no such function or library, also `missing`.
static inline void ds_find_function(void *library, const char *name, void *pointer,
                                    const char **missing) {
  void *symbol = library ? dlsym(library, name) : NULL;
  memcpy(pointer, &symbol, sizeof symbol);
  if (!symbol) *missing = name;
}

#endif
