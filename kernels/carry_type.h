// A type of carry: what a stretch of the array hands to the next, be it a rank's shard or an
// earlier run. The engine moves carries as bytes, and does all else through this table.
#ifndef DS_KERNELS_CARRY_TYPE_H
#define DS_KERNELS_CARRY_TYPE_H

#include "kernels/operator.h"
#include "kernels/operators/exact/sum.h"

// Room for one carry of any type. All zeros is the empty carry in each.
typedef union ds_any_carry {
  ds_carry plain;
  ds_exact_total exact;
} ds_any_carry;

typedef struct ds_carry_type ds_carry_type;

struct ds_carry_type {
  size_t bytes;
  // Associative. It need not commute.
  void (*append)(const ds_carry_type *type, void *sofar, const void *next);
  // Turns all that precedes a fold's stretch into what its kernels start from.
  void (*make_seed)(const ds_fold *fold, uint64_t scan, void *before);
  // From the operator's own carry, and to a value of the output.
  void (*from_plain)(const ds_carry *plain, void *carry);
  void (*to_output)(const ds_carry_type *type, const void *carry, void *value);
  // Zeroes the bytes that mean nothing.
  void (*tidy)(void *carry);

  const ds_carry_functions *plain; // that it is made from
  ds_carry init;                   // goes before each segment
  distscan_dtype out_dtype;
};

// The operator's carry, made to start again at the head of each segment, if there are any.
ds_carry_type ds_segmented_carry(const ds_operator *op, ds_carry init, distscan_dtype out_dtype);
// The same for a float sum, made to lose nothing.
ds_carry_type ds_exact_carry(const ds_operator *sum, ds_carry init, distscan_dtype out_dtype);

// The carry at `index` of an array.
static inline void *ds_carry_at(const ds_carry_type *type, const void *carries, int64_t index) {
  return (char *)carries + index * (int64_t)type->bytes;
}

#endif
