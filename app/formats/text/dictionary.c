#include "app/formats/text/dictionary.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"

// A slot is 0, or has one more than its entry's offset in its low bits, and part of the hash above.
enum { OFFSET_BITS = 44, FIRST_ROOM = 1024 };
#define OFFSET_MASK ((UINT64_C(1) << OFFSET_BITS) - 1)

typedef struct entry {
  uint32_t number, length;
  char text[];
} entry;

static uint64_t bytes_of_entry(size_t length) {
  return (sizeof(entry) + length + sizeof(uint32_t) - 1) / sizeof(uint32_t) * sizeof(uint32_t);
}

static entry *entry_at(const dictionary *d, uint64_t offset) {
  return (entry *)(d->entries + offset);
}

// The key's own, or the empty one where it would go.
static uint64_t *find_slot(const dictionary *d, row_key key, uint64_t hash) {
  for (uint64_t place = hash;; place++) {
    uint64_t *slot = &d->slots[place & (2 * d->room - 1)];
    if (!*slot) return slot;
    if ((*slot ^ hash) > OFFSET_MASK) continue;
    const entry *found = entry_at(d, (*slot & OFFSET_MASK) - 1);
    if (found->length == key.length && memcmp(found->text, key.text, key.length) == 0) return slot;
  }
}

static uint64_t slot_for(uint64_t hash, uint64_t offset) {
  return (hash & ~OFFSET_MASK) | (offset + 1);
}

static distscan_status too_many(const dictionary *d) {
  return DS_FAIL(DISTSCAN_ERROR_MEMORY,
                 "there is no room for more than %u distinct keys; sort the rows, and use --by",
                 d->count);
}

static distscan_status grow_table(dictionary *d) {
  const uint64_t room = d->room ? 2 * d->room : FIRST_ROOM;
  uint64_t *sizes = room <= UINT32_MAX ? realloc(d->sizes, room * sizeof *sizes) : NULL;
  if (!sizes) return too_many(d);
  free(d->slots);
  d->sizes = sizes, d->room = room;
  if (!(d->slots = calloc(2 * room, sizeof *d->slots))) return too_many(d);
  for (uint64_t offset = 0; offset < d->entry_bytes;) {
    const row_key key = {entry_at(d, offset)->text, entry_at(d, offset)->length};
    const uint64_t hash = ds_hash_bytes(key.text, key.length);
    *find_slot(d, key, hash) = slot_for(hash, offset);
    offset += bytes_of_entry(key.length);
  }
  return DISTSCAN_SUCCESS;
}

static distscan_status add_entry(dictionary *d, row_key key) {
  const uint64_t end = d->entry_bytes + bytes_of_entry(key.length);
  if (end > d->entry_room) {
    char *entries = end < OFFSET_MASK ? realloc(d->entries, 2 * end) : NULL;
    if (!entries) return too_many(d);
    d->entries = entries, d->entry_room = 2 * end;
  }
  entry *added = entry_at(d, d->entry_bytes);
  added->number = d->count, added->length = (uint32_t)key.length;
  memcpy(added->text, key.text, key.length);
  d->sizes[d->count++] = 0;
  d->entry_bytes = end;
  return DISTSCAN_SUCCESS;
}

distscan_status dictionary_add(dictionary *d, row_key key, uint32_t *number) {
  distscan_status status = d->count == d->room ? grow_table(d) : DISTSCAN_SUCCESS;
  if (status) return status;
  const uint64_t hash = ds_hash_bytes(key.text, key.length);
  uint64_t *slot = find_slot(d, key, hash);
  if (!*slot) {
    *slot = slot_for(hash, d->entry_bytes);
    if ((status = add_entry(d, key))) return status;
  }
  *number = entry_at(d, (*slot & OFFSET_MASK) - 1)->number;
  d->sizes[*number]++;
  return DISTSCAN_SUCCESS;
}

void dictionary_close(dictionary *d) {
  free(d->sizes);
  free(d->slots);
  free(d->entries);
  *d = (dictionary){0};
}
