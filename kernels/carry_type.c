#include "kernels/carry_type.h"

#include "kernels/operators/exact/steps.h"

#define UNUSED __attribute__((unused))

static void append_segmented(const ds_carry_type *type, void *sofar, const void *next) {
  const ds_carry lacking = ds_lacking(&type->init, sofar, next);
  *(ds_carry *)sofar = ds_stitch(sofar, next, type->plain->join(&lacking, next));
}

static void seed_segmented(const ds_fold *fold, uint64_t scan, void *before) {
  ds_make_seed(fold, scan, before);
}

static void copy_plain(const ds_carry *plain, void *carry) { *(ds_carry *)carry = *plain; }

static void write_segmented(const ds_carry_type *type, const void *carry, void *value) {
  type->plain->to_output(carry, value);
}

static void tidy_segmented(void *carry) { ((ds_carry *)carry)->head_follows = 0; }

ds_carry_type ds_segmented_carry(const ds_operator *op, ds_carry init, distscan_dtype out_dtype) {
  return (ds_carry_type){.bytes = sizeof(ds_carry),
                         .append = append_segmented,
                         .make_seed = seed_segmented,
                         .from_plain = copy_plain,
                         .to_output = write_segmented,
                         .tidy = tidy_segmented,
                         .plain = op->carry,
                         .init = init,
                         .out_dtype = out_dtype};
}

static void append_exact(const ds_carry_type *type, void *sofar, const void *next) {
  ds_append_total(sofar, next, &type->init);
}

// Its kernels compare the keys themselves.
static void seed_exact(UNUSED const ds_fold *fold, UNUSED uint64_t scan, UNUSED void *before) {}

static void open_exact(const ds_carry *plain, void *carry) { ds_open_total(carry, plain); }

static void write_exact(const ds_carry_type *type, const void *carry, void *value) {
  ds_write_total(carry, type->out_dtype, value);
}

static void tidy_exact(void *carry) {
  ds_exact_total *total = carry;
  for (int place = 0; place < DS_DIGITS; place++)
    if (!(total->header.present >> place & 1)) total->digits[place] = 0;
}

ds_carry_type ds_exact_carry(const ds_operator *sum, ds_carry init, distscan_dtype out_dtype) {
  return (ds_carry_type){.bytes = sizeof(ds_exact_total),
                         .append = append_exact,
                         .make_seed = seed_exact,
                         .from_plain = open_exact,
                         .to_output = write_exact,
                         .tidy = tidy_exact,
                         .plain = sum->carry,
                         .init = init,
                         .out_dtype = out_dtype};
}
