#include "app/stream/grouping.h"

#include <stdlib.h>

#include "app/common/progress.h"
#include "base/element.h"

// A block fits the processor's cache. The piles share their room, down to so much each.
enum { BLOCK_ROWS = 1 << 18, PILE_ROOM = 1 << 20, MIN_PILE_ITEMS = 64 };

// Each block's elements in a spool, in the order that they came, with a buffer to pass through.
typedef struct piles {
  spool *held;
  size_t size;
  uint64_t count, room; // of the piles, and for each one's elements
  uint64_t *moved;      // how many of each
  char *buffers;
  uint32_t numbers[BLOCK_ROWS]; // of blocks, or offsets
  any_element from[BLOCK_ROWS], to[BLOCK_ROWS];
} piles;

static void free_piles(piles *p) {
  if (p) free(p->moved), free(p->buffers);
  free(p);
  progress_end();
}

static distscan_status make_piles(const grouping *g, spool *held, size_t size, piles **made) {
  progress_begin("grouping", (double)(g->rows * size));
  piles *p = *made = calloc(1, sizeof *p);
  if (!p) return DS_OUT_OF_MEMORY();
  p->held = held, p->size = size, p->count = ds_at_least(count_parts(g->rows, BLOCK_ROWS), 1);
  for (p->room = BLOCK_ROWS; p->room > MIN_PILE_ITEMS && p->room * p->count > PILE_ROOM;)
    p->room /= 2;
  p->moved = calloc(p->count, sizeof *p->moved);
  p->buffers = malloc(p->count * p->room * size);
  return p->moved && p->buffers ? DISTSCAN_SUCCESS : DS_OUT_OF_MEMORY();
}

static uint64_t rows_from(const grouping *g, uint64_t first) {
  return ds_at_most(g->rows - first, BLOCK_ROWS);
}

static inline distscan_status deal(const grouping *g, piles *p, uint64_t block, const void *from,
                                   uint64_t i) {
  char *buffer = p->buffers + block * p->room * p->size;
  const uint64_t held = (p->moved[block]++ & (p->room - 1)) + 1;
  const uint64_t end = block * BLOCK_ROWS + p->moved[block];
  ds_copy_element(p->size, buffer, held - 1, from, i);
  return held < p->room && end < g->rows
             ? DISTSCAN_SUCCESS
             : spool_write(p->held, (end - held) * p->size, buffer, held * p->size);
}

static inline distscan_status collect(const grouping *g, piles *p, uint64_t block, uint64_t i) {
  char *buffer = p->buffers + block * p->room * p->size;
  const uint64_t place = block * BLOCK_ROWS + p->moved[block]++, index = place & (p->room - 1);
  const distscan_status status = index > 0
                                     ? DISTSCAN_SUCCESS
                                     : spool_read(p->held, place * p->size, buffer,
                                                  ds_at_most(g->rows - place, p->room) * p->size);
  if (!status) ds_copy_element(p->size, p->to, i, buffer, index);
  return status;
}

static distscan_status read_numbers(const grouping *g, spool *held, uint64_t first,
                                    uint32_t numbers[]) {
  return spool_read(held, first * sizeof *numbers, numbers, rows_from(g, first) * sizeof *numbers);
}

// ---- Where each row belongs ----

// Turns each size into where its group starts.
static distscan_status mark_heads(uint64_t sizes[], uint32_t key_count, spool *heads) {
  distscan_status status = DISTSCAN_SUCCESS;
  for (uint32_t key = 0; key < key_count && !status; key++) {
    const uint64_t size = sizes[key];
    sizes[key] = spool_size(heads);
    for (uint64_t i = 0; i < size && !status; i++)
      status = spool_append(heads, &(uint8_t){i == 0}, 1);
  }
  return status;
}

distscan_status grouping_open(spool *keys, uint64_t sizes[], uint32_t key_count, grouping *g,
                              spool *heads) {
  g->rows = spool_size(keys) / sizeof(uint32_t);
  g->blocks = spool_take(keys);
  piles *p = NULL;
  distscan_status status = make_piles(g, &g->offsets, sizeof(uint32_t), &p);
  if (!status) status = mark_heads(sizes, key_count, heads);
  for (uint64_t first = 0; first < g->rows && !status; first += BLOCK_ROWS) {
    status = read_numbers(g, &g->blocks, first, p->numbers);
    for (uint64_t i = 0; i < rows_from(g, first) && !status; i++) {
      const uint64_t place = sizes[p->numbers[i]]++;
      p->numbers[i] = (uint32_t)(place / BLOCK_ROWS);
      status = deal(g, p, p->numbers[i], &(any_element){.real.u32 = place % BLOCK_ROWS}, 0);
    }
    if (!status)
      status = spool_write(&g->blocks, first * p->size, p->numbers, rows_from(g, first) * p->size);
    progress_show((double)(first * p->size));
  }
  free_piles(p);
  return status;
}

void grouping_close(grouping *g) {
  spool_close(&g->blocks);
  spool_close(&g->offsets);
}

// ---- Moving an array ----

static distscan_status read_block(const grouping *g, array_file *array, uint64_t first, piles *p) {
  progress_show((double)(first * p->size));
  return read_array(array, &(array_part){array->stored.dtype, p->from, first, rows_from(g, first)});
}

// From the order that its rows came in to their sorted one, or back.
static distscan_status shuffle_block(grouping *g, uint64_t first, bool sorts, piles *p) {
  const uint64_t rows = rows_from(g, first);
  const distscan_status status = read_numbers(g, &g->offsets, first, p->numbers);
  if (status) return status;
  for (uint64_t i = 0; i < rows; i++)
    ds_copy_element(p->size, p->to, sorts ? p->numbers[i] : i, p->from, sorts ? i : p->numbers[i]);
  return spool_write(p->held, first * p->size, p->to, rows * p->size);
}

distscan_status sort_by_group(void *g, array_file *array, spool *sorted) {
  grouping *groups = g;
  piles *p = NULL;
  distscan_status status = make_piles(g, sorted, distscan_dtype_size(array->stored.dtype), &p);
  for (uint64_t first = 0; first < groups->rows && !status; first += BLOCK_ROWS) {
    status = read_block(g, array, first, p);
    if (!status) status = read_numbers(g, &groups->blocks, first, p->numbers);
    for (uint64_t i = 0; i < rows_from(g, first) && !status; i++)
      status = deal(g, p, p->numbers[i], p->from, i);
  }
  for (uint64_t first = 0; first < groups->rows && !status; first += BLOCK_ROWS) {
    status = spool_read(sorted, first * p->size, p->from, rows_from(g, first) * p->size);
    if (!status) status = shuffle_block(g, first, true, p);
  }
  free_piles(p);
  return status;
}

distscan_status restore_order(void *g, array_file *sorted, spool *restored) {
  grouping *groups = g;
  spool dealt = {0};
  piles *p = NULL;
  distscan_status status = make_piles(g, &dealt, distscan_dtype_size(sorted->stored.dtype), &p);
  for (uint64_t first = 0; first < groups->rows && !status; first += BLOCK_ROWS) {
    status = read_block(g, sorted, first, p);
    if (!status) status = shuffle_block(g, first, false, p);
  }
  for (uint64_t first = 0; first < groups->rows && !status; first += BLOCK_ROWS) {
    status = read_numbers(g, &groups->blocks, first, p->numbers);
    for (uint64_t i = 0; i < rows_from(g, first) && !status; i++)
      status = collect(g, p, p->numbers[i], i);
    if (!status) status = spool_append(restored, p->to, rows_from(g, first) * p->size);
  }
  free_piles(p);
  spool_close(&dealt);
  return status;
}

distscan_status find_row(grouping *g, uint64_t place, uint64_t *row) {
  uint32_t *numbers = calloc(BLOCK_ROWS, sizeof *numbers);
  if (!numbers) return DS_OUT_OF_MEMORY();
  distscan_status status = read_numbers(g, &g->offsets, place - place % BLOCK_ROWS, numbers);
  uint64_t earlier = 0; // the rows that were dealt to its block before it
  while (!status && numbers[earlier] != place % BLOCK_ROWS) earlier++;
  for (*row = 0; !status; ++*row) {
    if (*row % BLOCK_ROWS == 0) status = read_numbers(g, &g->blocks, *row, numbers);
    if (numbers[*row % BLOCK_ROWS] == place / BLOCK_ROWS && earlier-- == 0) break;
  }
  free(numbers);
  return status;
}
