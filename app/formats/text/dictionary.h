// Numbers the distinct keys of rows that come in any order, and counts the rows of each.
#ifndef APP_FORMATS_TEXT_DICTIONARY_H
#define APP_FORMATS_TEXT_DICTIONARY_H

#include "app/formats/text/records.h"

// Starts as zeros.
typedef struct dictionary {
  uint32_t count;
  uint64_t *sizes; // the rows of each key
  uint64_t *slots; // a hash table, of twice the room
  uint64_t room;   // for keys
  char *entries;   // each key's number, length and bytes
  uint64_t entry_bytes, entry_room;
} dictionary;

// Local. Keys are numbered from 0, in the order that they first come.
distscan_status dictionary_add(dictionary *d, row_key key, uint32_t *number);
void dictionary_close(dictionary *d);

#endif
