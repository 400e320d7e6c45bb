// There may be more keys than memory holds. Their fingerprints are then dealt into piles by some of
// their bits, so that equal ones share a pile, until each pile fits a hash table.
#include "app/formats/text/groups.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "app/common/parts.h"

enum { TABLE_KEYS = 1 << 17, PILE_BITS = 6, PILES = 1 << PILE_BITS, PIECE_KEYS = 1024 };

typedef struct opening {
  uint64_t print[2]; // the first finds its place in a table, the second its piles
  uint64_t number;   // among all the groups, from 1; 0 for an empty place
  uint64_t line;
  const char *name; // of the file
  char start[24];   // of the key, for the message
} opening;

typedef struct search {
  opening *table;       // with twice TABLE_KEYS places
  opening first, again; // the earliest return so far
} search;

static uint64_t stir(uint64_t bits) {
  for (int round = 0; round < 2; round++) bits = (bits ^ bits >> 32) * 0xD6E8FEB86659FD93;
  return bits ^ bits >> 32;
}

static opening opening_of(row_key key) {
  const size_t length = key.length;
  opening o = {.print = {length, ~length}};
  for (size_t at = 0; at <= length; at += sizeof(uint64_t)) {
    uint64_t word = 0;
    memcpy(&word, key.text + at, ds_at_most(length - at, sizeof word));
    o.print[0] = stir(o.print[0] ^ word) + o.print[1];
    o.print[1] = stir(o.print[1] + o.print[0]) ^ word;
  }
  const bool cut = length >= sizeof o.start;
  for (size_t i = 0; i < ds_at_most(length, sizeof o.start - 1); i++)
    o.start[i] = (char)(key.text[i] ? key.text[i] : ',');
  if (cut)
    memcpy(o.start + shown_length(o.start, sizeof o.start - sizeof "..."), "...", sizeof "...");
  return o;
}

// Gives false if it was there already.
static bool enter(search *s, uint64_t places, const opening *o) {
  uint64_t place = o->print[0] % places;
  while (s->table[place].number && memcmp(s->table[place].print, o->print, sizeof o->print) != 0)
    place = (place + 1) % places;
  if (!s->table[place].number) {
    s->table[place] = *o;
    return true;
  }
  if (!s->again.number || o->number < s->again.number) s->first = s->table[place], s->again = *o;
  return false;
}

static uint64_t count_openings(const spool *pile) { return spool_size(pile) / sizeof(opening); }

// Keeps `piece` holding the one at `index`, for a walk from 0 up.
static distscan_status turn_to(spool *pile, uint64_t index, opening piece[PIECE_KEYS]) {
  if (index % PIECE_KEYS != 0) return DISTSCAN_SUCCESS;
  return spool_read(pile, index * sizeof *piece, piece,
                    ds_at_most(count_openings(pile) - index, PIECE_KEYS) * sizeof *piece);
}

static distscan_status deal(spool *pile, int depth, spool piles[PILES]) {
  opening piece[PIECE_KEYS];
  distscan_status status = DISTSCAN_SUCCESS;
  for (uint64_t i = 0; i < count_openings(pile) && !status; i++) {
    const opening *o = &piece[i % PIECE_KEYS];
    status = turn_to(pile, i, piece);
    if (!status)
      status =
          spool_append(&piles[(o->print[1] >> (depth * PILE_BITS % 64)) % PILES], o, sizeof *o);
  }
  return status;
}

// A pile is in the order of its lines, so its first return is its earliest.
static distscan_status search_start(search *s, spool *pile, bool *settled) {
  opening piece[PIECE_KEYS];
  const uint64_t count = ds_at_most(count_openings(pile), TABLE_KEYS);
  memset(s->table, 0, 2 * count * sizeof *s->table);
  *settled = true;
  for (uint64_t i = 0; i < count; i++) {
    const distscan_status status = turn_to(pile, i, piece);
    if (status || !enter(s, 2 * count, &piece[i % PIECE_KEYS])) return status;
  }
  *settled = count == count_openings(pile);
  return DISTSCAN_SUCCESS;
}

// NOLINTNEXTLINE(misc-no-recursion): each level divides the keys by PILES
static distscan_status search_pile(search *s, spool *pile, int depth) {
  bool settled = false;
  distscan_status status = search_start(s, pile, &settled);
  if (status || settled) return status;
  spool piles[PILES];
  for (int i = 0; i < PILES; i++) piles[i] = (spool){.room = 64 << 10};
  status = deal(pile, depth, piles);
  for (int i = 0; i < PILES; i++) {
    if (!status) status = search_pile(s, &piles[i], depth + 1);
    spool_close(&piles[i]);
  }
  return status;
}

distscan_status groups_check(groups *seen) {
  search s = {.table = malloc((size_t)2 * TABLE_KEYS * sizeof(opening))};
  const distscan_status status = s.table ? search_pile(&s, &seen->openings, 0) : DS_OUT_OF_MEMORY();
  free(s.table);
  if (status || !s.again.number) return status;
  const bool elsewhere = s.first.name != s.again.name;
  return BAD_INPUT(AT_LINE "the key '%s' comes back after another; its group began at line %" PRIu64
                           "%s%s. Sort the rows by the --by column, or use --group-by",
                   s.again.name, s.again.line, s.again.start, s.first.line, elsewhere ? " of " : "",
                   elsewhere ? s.first.name : "");
}

distscan_status groups_add(groups *seen, row_key key, const char *name, uint64_t line) {
  const bool opens =
      !seen->key || key.length != seen->length || memcmp(key.text, seen->key, key.length) != 0;
  distscan_status status = spool_append(seen->heads, &(uint8_t){opens}, 1);
  if (status || !opens) return status;
  if (!seen->key && !(seen->key = malloc(MAX_KEY_BYTES))) return DS_OUT_OF_MEMORY();
  memcpy(seen->key, key.text, seen->length = key.length);
  opening o = opening_of(key);
  o.number = count_openings(&seen->openings) + 1, o.line = line, o.name = name;
  status = spool_append(&seen->openings, &o, sizeof o);
  // Rows in no order at all need not be read to the end.
  return status || o.number != TABLE_KEYS ? status : groups_check(seen);
}

void groups_close(groups *seen) {
  free(seen->key);
  spool_close(&seen->openings);
}
