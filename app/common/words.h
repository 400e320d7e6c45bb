// Short lists of words.
#ifndef APP_COMMON_WORDS_H
#define APP_COMMON_WORDS_H

#include <stdio.h>
#include <string.h>

enum { MAX_REPEATS = 64 };

// The values of an option that may be repeated.
typedef struct word_list {
  int count;
  const char *words[MAX_REPEATS];
} word_list;

// Appends to "a, b", as far as there is room.
static inline void add_to_list(char *list, size_t bytes, const char *word) {
  const size_t used = strlen(list);
  snprintf(list + used, bytes - used, "%s%s", used ? ", " : "", word);
}

#endif
