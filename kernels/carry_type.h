// A type of carry: what a stretch of the array hands to the next, be it a rank's shard or an
// earlier run. The engine moves carries as bytes, and does all else through this table.
#ifndef DS_KERNELS_CARRY_TYPE_H
#define DS_KERNELS_CARRY_TYPE_H

#include "kernels/operator.h"
#include "kernels/operators/exact/sum.h"

typedef struct ds_wide_carry {
  ds_carry head;
  uint64_t accumulator[DISTSCAN_MAX_VALUE_SIZE / sizeof(uint64_t)];
} ds_wide_carry;

// Room for one carry of any type. All zeros is the empty carry in each.
typedef union ds_any_carry {
  ds_carry plain;
  ds_wide_carry wide;
  ds_exact_total exact;
} ds_any_carry;

typedef struct ds_carry_type ds_carry_type;

struct ds_carry_type {
  size_t bytes;
  // Associative. It need not commute.
  void (*append)(const ds_carry_type *type, void *sofar, const void *next);
  // Turns all that precedes a fold's stretch into what its kernels start from.
  void (*make_seed)(const ds_carry_type *type, const ds_fold *fold, uint64_t scan, void *before);
  // The seed of a scan that starts from nothing, and begins no segment.
  void (*make_neutral)(const ds_carry_type *type, void *carry);
  // From a value of the output, and to one.
  void (*from_output)(const ds_carry_type *type, const void *value, void *carry);
  void (*to_output)(const ds_carry_type *type, const void *carry, void *value);
  // Zeroes the bytes that mean nothing.
  void (*tidy)(void *carry);

  const ds_operator *op; // that it is made from
  union {                // goes before each segment
    ds_carry init;
    ds_wide_carry wide_init;
  };
  distscan_dtype out_dtype;
};

// The operator's carry, made to start again at the head of each segment, if there are any; and for
// an `exact` sum, made to lose nothing. `init` is NULL, or a value of the output.
void ds_make_carry_type(const ds_operator *op, bool exact, const void *init,
                        distscan_dtype out_dtype, ds_carry_type *type);

// The carry at `index` of an array.
static inline void *ds_carry_at(const ds_carry_type *type, const void *carries, int64_t index) {
  return (char *)carries + index * (int64_t)type->bytes;
}

#endif
