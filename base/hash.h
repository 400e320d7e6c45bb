// A hash of words, to tell whether ranks agree and whether a stored carry is whole. Stored carries
// hold its values, so it must not change.
#ifndef DS_BASE_HASH_H
#define DS_BASE_HASH_H

#include <stdint.h>
#include <string.h>

#define DS_HASH_START UINT64_C(0x9E3779B97F4A7C15) // 2^64 over the golden ratio, which is odd

// Each step can be undone, so a difference in one word alone always shows. The shifts keep those
// in two words from cancelling, as two sign bits would.
static inline uint64_t ds_hash_word(uint64_t hash, uint64_t word) {
  hash ^= word;
  for (int round = 0; round < 2; round++) hash = (hash ^ hash >> 32) * DS_HASH_START;
  return hash ^ hash >> 29;
}

// `words` need not be aligned.
static inline uint64_t ds_hash_words(uint64_t hash, const void *words, size_t bytes) {
  for (size_t at = 0; at < bytes; at += sizeof(uint64_t)) {
    uint64_t word;
    memcpy(&word, (const char *)words + at, sizeof word);
    hash = ds_hash_word(hash, word);
  }
  return hash;
}

static inline uint64_t ds_hash_bytes(const void *bytes, size_t size) {
  const size_t whole = size / sizeof(uint64_t) * sizeof(uint64_t);
  uint64_t rest = 0;
  memcpy(&rest, (const char *)bytes + whole, size - whole);
  return ds_hash_word(ds_hash_word(ds_hash_words(DS_HASH_START, bytes, whole), rest), size);
}

#endif
