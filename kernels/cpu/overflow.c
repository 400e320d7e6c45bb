#include "kernels/cpu/overflow.h"

#include "base/element.h"
#include "kernels/cpu/driver.h"
#include "kernels/operators/overflow.h"

// NOLINTNEXTLINE(readability-non-const-parameter): the exchange writes there
void ds_note_overflow(uint64_t *first, uint64_t index) {
  uint64_t seen = __atomic_load_n(first, __ATOMIC_RELAXED);
  while (index < seen && !__atomic_compare_exchange_n(first, &seen, index, true, __ATOMIC_RELAXED,
                                                      __ATOMIC_RELAXED)) {
  }
}

static bool can_be_first(const uint64_t *overflow, uint64_t index) {
  return index < __atomic_load_n(overflow, __ATOMIC_RELAXED);
}

// With no early exit, it vectorises.
#define DEFINE_ANY_OVERFLOWS(bits)                                                                 \
  static bool any_overflows_##bits(const uint##bits##_t *before, const uint##bits##_t *after,      \
                                   size_t count, ds_check check) {                                 \
    uint##bits##_t any = 0;                                                                        \
    for (size_t i = 0; i < count; i++) {                                                           \
      const uint##bits##_t term = (uint##bits##_t)(after[i] - before[i]);                          \
      any |= (uint##bits##_t)(check == DS_CHECK_SIGNED                                             \
                                  ? DS_SIGNED_OVERFLOW_BITS(before[i], term, after[i])             \
                                  : DS_UNSIGNED_OVERFLOW_BITS(before[i], term, after[i]));         \
    }                                                                                              \
    return any >> ((bits)-1);                                                                      \
  }

DEFINE_ANY_OVERFLOWS(8)
DEFINE_ANY_OVERFLOWS(16)
DEFINE_ANY_OVERFLOWS(32)
DEFINE_ANY_OVERFLOWS(64)

// Of the steps into outputs other than the first.
static bool any_overflows(size_t size, const ds_params *params, uint64_t first, size_t count) {
  const uint64_t lowest = params->reverse ? params->count - first - count : first;
  const void *after = (const char *)params->out + lowest * size;
  const void *before = params->reverse ? (const char *)after + size : (const char *)after - size;
  switch (size) {
  case 1: return any_overflows_8(before, after, count, params->check);
  case 2: return any_overflows_16(before, after, count, params->check);
  case 4: return any_overflows_32(before, after, count, params->check);
  default: return any_overflows_64(before, after, count, params->check);
  }
}

static uint64_t output_at(const ds_operator *op, const ds_params *params, uint64_t index) {
  return ds_bits_at(op->out_size, params->out, ds_turned(params, index, params->count));
}

void ds_check_sums(const ds_operator *op, const ds_params *params, uint64_t first, uint64_t count) {
  if (!DS_HAS(op->traits, DS_ADDS) || !params->check || !can_be_first(params->overflow, first))
    return;
  const uint64_t end = first + count;
  if (first > 0 && end <= params->count && !any_overflows(op->out_size, params, first, count))
    return;
  for (uint64_t i = first; i < end; i++) {
    const uint64_t before = i ? output_at(op, params, i - 1) : ds_integer_of(op, params->seed);
    const uint64_t after =
        i < params->count ? output_at(op, params, i) : ds_integer_of(op, params->end);
    if (!ds_step_overflows(op->traits, before, 0, after - before, op->out_size, params->check))
      continue;
    ds_note_overflow(params->overflow, i);
    return;
  }
}

// Nothing overflows after a zero.
void ds_check_negated_products(const ds_operator *op, const ds_params *params, uint64_t first,
                               const void *factors, size_t count, const ds_carry *before) {
  if (!can_be_first(params->negated_overflow, first)) return;
  uint64_t product = 0 - ds_integer_of(op, before);
  for (size_t i = 0; i < count && product != 0; i++) {
    const uint64_t factor = ds_bits_at(op->out_size, factors, ds_turned(params, i, count));
    if (ds_product_overflows(product, factor, op->out_size, params->check)) {
      ds_note_overflow(params->negated_overflow, first + i + params->exclusive);
      return;
    }
    product *= factor;
  }
}

void ds_check_offset_products(const ds_operator *op, const ds_params *params, uint64_t first,
                              uint64_t count) {
  if (!DS_HAS(op->traits, DS_MULTIPLIES) || !params->check) return;
  const uint64_t offset = ds_integer_of(op, params->seed);
  for (uint64_t i = first; i < first + count && can_be_first(params->overflow, i); i++)
    if (ds_product_overflows(offset, output_at(op, params, i), op->out_size, params->check))
      ds_note_overflow(params->overflow, i);
}
