// What one kernel is asked to do, in terms common to every back end. Compiles as C and as CUDA.
#ifndef DS_KERNELS_PARAMS_H
#define DS_KERNELS_PARAMS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "distscan_functions.h"
#include "distscan_types.h"
#include "kernels/affine.h"

// What a stretch of the array hands to the next: the operator's accumulator, which may be wider
// than the output. All zeros is the empty carry.
typedef struct ds_carry {
  uint64_t accumulator[3];
  uint16_t filled;
  // The rest is for segments; see segments.h.
  uint16_t restarts;         // one begins in the stretch, and the accumulator is of the last alone
  uint32_t head_follows;     // in a seed: one begins right after the shard
  uint64_t opening, closing; // the keys at the two ends of the stretch
} ds_carry;

// A wider accumulator follows its carry, which then takes so many bytes.
#define DS_CARRY_BYTES(acc_size)                                                                   \
  (sizeof(ds_carry) + ((acc_size) > 24 ? ((acc_size) + 7) / 8 * 8 : 0))

// As `filled`, in place of the identity that a generic operator lacks: a seed that adds nothing,
// and yet begins no segment.
enum { DS_NEUTRAL = 2 };

DS_INLINE bool ds_has_value(const ds_carry *carry) { return carry->filled == 1; }

DS_INLINE uint64_t *ds_accumulator_of(const ds_carry *carry, size_t acc_size) {
  return (uint64_t *)(carry + (acc_size > sizeof carry->accumulator));
}

// Of an array of carries that each take so many bytes.
DS_INLINE ds_carry *ds_carry_in(const void *carries, int64_t index, size_t bytes) {
  return (ds_carry *)((const char *)carries + index * (int64_t)bytes);
}

// Room for one value or accumulator of any operator.
typedef union ds_value {
  uint64_t words[DISTSCAN_MAX_VALUE_SIZE / sizeof(uint64_t)];
  distscan_value narrow;
  __uint128_t for_alignment;
} ds_value;

// Signed and unsigned types share kernels; only the overflow check tells them apart.
typedef enum ds_check { DS_CHECK_NONE, DS_CHECK_SIGNED, DS_CHECK_UNSIGNED } ds_check;

// How an input that its operator cannot read as it lies is stored. All zeros for any other.
typedef struct ds_conversion {
  distscan_dtype from;
  uint32_t size;
  uint32_t sign_bit, most; // for an integer: 0 if it has no sign; 1 for bool, else all ones
  bool skips_nan;          // which is then read as the operator's start
} ds_conversion;

// Keys, or head flags in their place: one for each element.
typedef struct ds_keys {
  const void *values; // NULL if there are none
  uint32_t size;
  bool by_key; // and not by flag
} ds_keys;

typedef enum ds_axis { DS_OUTER, DS_ROW, DS_COLUMN, DS_AXES } ds_axis;

// An input that is read where it lies, though it is not packed. All zeros for one that is.
typedef struct ds_view {
  bool is_strided;
  int64_t strides[DS_AXES]; // in bytes; 0 along an extent of 1
} ds_view;

// Here the row is counted as it lies in memory.
DS_INLINE int64_t ds_offset_in_view(const ds_view *view, uint64_t outer, uint64_t row,
                                    uint64_t column) {
  return (int64_t)outer * view->strides[DS_OUTER] + (int64_t)row * view->strides[DS_ROW] +
         (int64_t)column * view->strides[DS_COLUMN];
}

// Some neighbouring lines of a batch: whole outers, or columns of the only one. Those start at a
// multiple of DS_BAND_COLUMNS.
typedef struct ds_band {
  uint64_t outer, outers, column, columns;
} ds_band;

enum { DS_BAND_COLUMNS = 256 };

DS_INLINE uint64_t ds_lines_in(ds_band band) { return band.outers * band.columns; }
DS_INLINE uint64_t ds_first_line_in(ds_band band, uint64_t inner) {
  return band.outer * inner + band.column;
}

// The scans of a shard that is [outer][count][inner]. Rows are counted in the order of the scan.
typedef struct ds_batch {
  uint64_t outer, inner;
  uint64_t period, phase;           // a segment begins where the period divides row + phase
  uint64_t rows_before, whole_rows; // these make `overflow` an index into the whole output
  bool extra_row; // the offsets form: an exclusive scan with one more row of output
  bool own_seeds; // `seed` has a carry for each scan, as `end` always does
  bool continues; // unless it is a head, the row after the shard's last is shown
  // A reduce may leave out the rows before each line's last head. It may find more such than these.
  bool needs_only_ends;
  uint64_t first_needed;
  ds_band band; // the lines to scan; zeros for all
} ds_batch;

DS_INLINE ds_band ds_band_of(const ds_batch *batch) {
  const ds_band all = {0, batch->outer, 0, batch->inner};
  return batch->band.outers ? batch->band : all;
}

// A block-cyclic scan across GPUs, in which each block is a wave of tiles. All zeros for any other.
typedef struct ds_waves {
  void *const *mailboxes; // of each rank
  void *own;
  uint64_t items; // in a wave
  uint64_t timeout_ns, delay_ns;
  uint32_t run;   // differs from that of the runs before, and is not 0
  uint32_t first; // this rank's first wave among all, in the order of the scan
  int rank, ranks, ranks_on_gpu;
} ds_waves;

// What an exact sum needs beside its other parameters; see exact/steps.h.
typedef struct ds_exact_params {
  distscan_dtype dtype, out_dtype;
  bool only_totals; // a reduce
  bool hands_on;    // its ends go into other scans, and are not only rounded
  // The CUDA back end sets these; see gpu/exact.h.
  uint32_t *doubt;
  bool follows_trial;
} ds_exact_params;

// What the kernels for generic operators, and for a user's functions, need beside the rest.
typedef struct ds_generic_params {
  const ds_carry *init;   // with any accumulator that follows it
  const void *parameters; // the user's, in host memory
  uint64_t first_index;   // of in[0], as a load or a store knows it
  // The lowest row's place along the whole axis, and the length of lines that are joined into one.
  uint64_t first_row, line_rows;
  uint64_t constant_coeff[2]; // as it is stored
  bool has_results;           // as a reduce does not
} ds_generic_params;

// But where it says otherwise, every pointer is into the back end's own memory.
typedef struct ds_params {
  const void *in;
  void *out;      // NULL in a reduce
  uint64_t count; // 0 only with an extra row
  union {         // all that precedes in[0]
    const ds_carry *seed;
    const struct ds_exact_total *exact_seed;
  };
  union { // the seed and all of `in`: reduce and scan write it, fixup reads it
    ds_carry *end;
    struct ds_exact_total *exact_end;
  };
  uint64_t *overflow;         // if `check`: lowered to the index of the first output that overflows
  uint64_t *negated_overflow; // NULL, or the same for a product's scan from -1 in place of 1
  ds_check check;
  ds_conversion conversion;
  bool exclusive;
  bool reverse;    // from in[count - 1] down; `overflow` then counts from that end
  bool append_end; // scan also writes the end to out[count]
  ds_tags tags;    // reduce writes them, scan reads them
  ds_affine line;  // in place of `in`, for a closed form

  // For the kernels that take segments. There an empty seed begins one, and `end` may be NULL.
  ds_batch batch;
  ds_keys keys;
  ds_carry init;                 // goes before each segment
  const void *coeffs;            // for `linear`; NULL if it has the constant
  distscan_dtype coeff_dtype;    // of that array
  distscan_value constant_coeff; // as the operator's step takes it
  ds_view in_view, coeff_view, key_view;
  ds_exact_params exact;
  ds_generic_params generic;
  ds_waves waves;

  // NULL, or the number of each row's group. Seeds and ends are then [groups][lines]. Only the CPU
  // takes these.
  const uint32_t *groups;
  uint32_t group_count;
  uint32_t units; // in a compaction: each of the keys marks so many elements of `in`
} ds_params;

// Joins the totals of consecutive stretches in each scan, and gives one stretch its seeds. All the
// arrays are of the worker's type of carry, with one for each scan.
typedef struct ds_fold {
  uint64_t scans;
  const void *opening; // what goes before them all
  bool own_openings;   // and not one for every scan
  const void *totals;  // of the first stretch; those of the next are `step` carries further on
  int64_t step;
  int stretches, place; // the latter is of the one to seed, or -1
  ds_keys next_keys;    // of the row after the last stretch
  bool reverse;
  ds_carry init;                // goes before each segment
  const ds_carry *generic_init; // the same, with any accumulator that follows it
  void *seeds, *ends;           // before that stretch, and with it; `ends` may be NULL
  void *finals;                 // with every stretch; may be NULL
} ds_fold;

// Where the elements of an array lie. The last dimension varies fastest once they are packed.
typedef struct ds_layout {
  uint32_t size; // of an element
  int dimensions;
  uint64_t extents[DISTSCAN_MAX_DIMENSIONS];
  int64_t strides[DISTSCAN_MAX_DIMENSIONS]; // in bytes
} ds_layout;

// A copy between such an array and the same elements side by side.
typedef struct ds_packing {
  ds_layout layout;
  void *strided, *packed;
  uint64_t count;
  bool unpacks;
} ds_packing;

// Replaces each limit by how many of the sorted values are below it.
typedef struct ds_search {
  const uint64_t *sorted;
  uint64_t *limits;
  uint64_t count, limit_count;
} ds_search;

DS_INLINE void ds_search_for(const ds_search *search, uint64_t which) {
  uint64_t low = 0;
  for (uint64_t high = search->count; low < high;) {
    const uint64_t middle = low + (high - low) / 2;
    if (search->sorted[middle] < search->limits[which])
      low = middle + 1;
    else
      high = middle;
  }
  search->limits[which] = low;
}

// Of the element that is at `index` once packed, in bytes.
DS_INLINE int64_t ds_offset_in(const ds_layout *array, uint64_t index) {
  int64_t offset = 0;
  for (int i = array->dimensions - 1; i > 0; index /= array->extents[i--])
    offset += (int64_t)(index % array->extents[i]) * array->strides[i];
  return offset + (int64_t)index * array->strides[0];
}

#endif
