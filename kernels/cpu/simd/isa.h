// The CPU's vector code. Each source file beside this one but isa.c is compiled once for each
// instruction set, and the rest of the library knows the result only as a ds_isa.
#ifndef DS_KERNELS_CPU_SIMD_ISA_H
#define DS_KERNELS_CPU_SIMD_ISA_H

#include <stdalign.h>

#include "kernels/operators/exact/sum.h"
#include "kernels/operators/operators.h"
#include "kernels/params.h"

// One line is scanned in multiples of this many elements, which fill whole vectors of any set.
enum { DS_LINE_STEP = 16, DS_MAX_LANE_COLUMNS = 2048, DS_EXACT_BLOCK_ROWS = 512 };

// The accumulators of neighbouring scans, field by field. A lane is 4 or 8 bytes.
typedef struct ds_lane_carries {
  alignas(64) uint64_t values[DS_MAX_LANE_COLUMNS + 8]; // the 8 keep the three out of one cache set
  uint64_t slopes[DS_MAX_LANE_COLUMNS + 8];             // of `linear`
  double scales[DS_MAX_LANE_COLUMNS + 8]; // of a float product, or those slopes; a logsumexp's rest
} ds_lane_carries;

// The arrays are [rows][width], as they lie in memory.
typedef struct ds_vector_block {
  size_t rows, width;
  const void *in;
  void *out;                                       // NULL in a reduce
  const void *coeffs;                              // as lanes; NULL for the constant
  const bool *heads;                               // NULL if there are none
  distscan_value constant_coeff, init, shown_init; // the last is an exclusive scan's, at a head
  double init_scale;
  bool exclusive, reverse;
  bool has_few_heads;   // so that to test each vector for one pays
  bool streams;         // the output is too large to stay in the cache, so it may bypass it
  ds_check check;       // of a sum
  uint64_t top_bit;     // of that sum's own type
  uintptr_t prefetch;   // an address that is wanted later; the loop asks for as many elements
  size_t prefetch_size; // of those
  const ds_lane_carries *before;
  ds_lane_carries *after; // may be `before`, unless the loop can fail
} ds_vector_block;

// Fails on an overflow, and on floats that are too large or small for plain doubles. What it has
// written then means nothing.
typedef bool ds_vector_loop(const ds_vector_block *block);

// A float sum along a line totals its block apart from the carry, so that its rounding error grows
// with the number of blocks, not of elements.
typedef struct ds_vector_loops {
  ds_vector_loop *line, *columns; // NULL for a row that has none
  distscan_dtype in, out, lane;
  const struct ds_vector_loops *careful; // NULL, or slower ones for a block on which these fail
} ds_vector_loops;

#define DS_ROW_NUMBER(name, ...) DS_ROW_##name,
enum { DS_NO_ROW, DS_OPERATORS(DS_ROW_NUMBER) DS_ROW_COUNT };

// A copy into another type: wider, or for a result narrower. Floats are rounded once.
typedef struct ds_cast {
  distscan_dtype from, to;
  bool replaces_nan;
  double for_nan;
} ds_cast;

typedef struct ds_isa {
  const char *name;
  size_t vector_bytes;
  const ds_vector_loops *loops; // by row
  void (*cast)(const ds_cast *cast, const void *in, void *out, size_t count);
  // Whether each of `upper` differs from that of `lower`, or from 0 if that is NULL.
  void (*compare_keys)(size_t size, const void *lower, const void *upper, size_t count,
                       bool *differ);
  // Advances one exact sum over up to DS_EXACT_BLOCK_ROWS rows, from `row` on.
  void (*sum_exactly)(const ds_params *params, uint64_t scan, ds_exact_sum *sum, uint64_t row,
                      uint64_t rows, bool has_results);
} ds_isa;

// By name, or for "auto" the widest. Fails, with the reason, unless this processor has it.
distscan_status ds_find_isa(const char *name, const ds_isa **isa);

#ifdef __x86_64__
// Stores that bypass the cache are weakly ordered; this puts them before all later ones.
static inline void ds_fence_streams(void) { __builtin_ia32_sfence(); }
static inline void ds_pause(void) { __builtin_ia32_pause(); }
#else
static inline void ds_fence_streams(void) {}
static inline void ds_pause(void) {}
#endif

#endif
