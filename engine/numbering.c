#include "engine/numbering.h"

#include <stdlib.h>

#include "base/element.h"
#include "base/error.h"
#include "base/hash.h"
#include "comm/agree.h"

// A table starts sparse, since with few keys its time goes on mispredicted collisions.
enum { FIRST_SLOT_BITS = 12, BATCH = 256, MAX_KEYS = INT32_MAX };

typedef struct slot {
  uint64_t key;
  uint32_t number; // from 1; 0 in a free slot
} slot;

// Open addressing, at most half full.
typedef struct dictionary {
  slot *slots;
  uint64_t *keys; // by number
  int bits;
  uint32_t count;
} dictionary;

static void close_dictionary(dictionary *d) {
  free(d->slots);
  free(d->keys);
}

static inline uint64_t home_of(const dictionary *d, uint64_t key) {
  return (key ^ key >> 32) * DS_HASH_START >> (64 - d->bits);
}

// The key's own, or the free one that would be.
static inline slot *slot_of(const dictionary *d, uint64_t key) {
  uint64_t at = home_of(d, key);
  while (d->slots[at].key != key && d->slots[at].number)
    at = (at + 1) & ((UINT64_C(1) << d->bits) - 1);
  return &d->slots[at];
}

static distscan_status make_room_for(dictionary *d, uint64_t more) {
  const uint64_t wanted = d->count + more;
  if (d->slots && 2 * wanted <= UINT64_C(1) << d->bits) return DISTSCAN_SUCCESS;
  if (wanted > MAX_KEYS) return DS_BAD_ARGUMENT("there are too many groups; the limit is 2^31");
  dictionary grown = {.bits = FIRST_SLOT_BITS, .count = d->count};
  while (2 * wanted > UINT64_C(1) << grown.bits) grown.bits++;
  grown.slots = calloc(UINT64_C(1) << grown.bits, sizeof *grown.slots);
  grown.keys = grown.slots ? realloc(d->keys, sizeof *d->keys << (grown.bits - 1)) : NULL;
  if (!grown.keys) {
    free(grown.slots);
    return DS_FAIL(DISTSCAN_ERROR_MEMORY, "there is no memory for the keys of the groups");
  }
  for (uint64_t at = 0; d->slots && at < UINT64_C(1) << d->bits; at++)
    if (d->slots[at].number) *slot_of(&grown, d->slots[at].key) = d->slots[at];
  free(d->slots);
  *d = grown;
  return DISTSCAN_SUCCESS;
}

// There must be room for it.
static inline uint32_t number_of(dictionary *d, uint64_t key) {
  slot *found = slot_of(d, key);
  if (!found->number) {
    d->keys[d->count] = key;
    *found = (slot){key, ++d->count};
  }
  return found->number - 1;
}

// A batch's slots are asked for together, so that their misses in the cache overlap.
static distscan_status number_own(dictionary *d, const void *keys, size_t size, uint64_t count,
                                  uint32_t *numbers) {
  for (uint64_t first = 0; first < count; first += BATCH) {
    const uint64_t some = count - first < BATCH ? count - first : BATCH;
    const distscan_status status = make_room_for(d, some);
    if (status) return status;
    for (uint64_t i = 0; d->bits > FIRST_SLOT_BITS && i < some; i++)
      __builtin_prefetch(&d->slots[home_of(d, ds_bits_at(size, keys, first + i))]);
    for (uint64_t i = 0; i < some; i++)
      numbers[first + i] = number_of(d, ds_bits_at(size, keys, first + i));
  }
  return DISTSCAN_SUCCESS;
}

// The root tells the others of its keys that they have not yet heard of.
static distscan_status hear_from(const ds_ranks *ranks, int root, const dictionary *own,
                                 dictionary *all) {
  const uint32_t known = all->count;
  uint64_t added = 0;
  for (uint32_t i = 0; ranks->rank == root && i < own->count; i++)
    added += !all->slots || !slot_of(all, own->keys[i])->number;
  distscan_status status = ds_broadcast(ranks, root, &added, sizeof added);
  if (status || added == 0) return status;
  status = ds_agree(ranks, make_room_for(all, added));
  if (status) return status;
  for (uint32_t i = 0; ranks->rank == root && i < own->count; i++) number_of(all, own->keys[i]);
  status = ds_broadcast(ranks, root, all->keys + known, added * sizeof *all->keys);
  for (uint64_t i = 0; !status && i < added; i++) number_of(all, all->keys[known + i]);
  return status;
}

distscan_status ds_number_keys(const ds_ranks *ranks, const void *keys, distscan_dtype dtype,
                               uint64_t count, uint32_t *numbers, uint32_t *distinct) {
  dictionary own = {0}, all = {0};
  distscan_status status =
      ds_agree(ranks, number_own(&own, keys, ds_size_of(dtype), count, numbers));
  *distinct = own.count;
  for (int root = 0; ranks->count > 1 && root < ranks->count && !status; root++)
    status = hear_from(ranks, root, &own, &all);
  if (!status && all.count > 0) {
    for (uint32_t i = 0; i < own.count; i++) own.keys[i] = number_of(&all, own.keys[i]);
    for (uint64_t i = 0; own.keys && i < count; i++) numbers[i] = (uint32_t)own.keys[numbers[i]];
    *distinct = all.count;
  }
  close_dictionary(&own);
  close_dictionary(&all);
  return status;
}
