#include "kernels/carry_type.h"

#include "kernels/operators/exact/steps.h"

#define UNUSED __attribute__((unused))

// ---- Segmented ----

static void append_segmented(const ds_carry_type *type, void *sofar, const void *next) {
  const ds_carry lacking = ds_lacking(&type->init, sofar, next);
  *(ds_carry *)sofar = ds_stitch(sofar, next, type->op->carry->join(&lacking, next));
}

static void seed_segmented(const ds_carry_type *type, const ds_fold *fold, uint64_t scan,
                           void *before) {
  ds_make_seed(fold, scan, type->bytes, before);
}

static void make_identity(const ds_carry_type *type, void *carry) {
  *(ds_carry *)carry = type->op->carry->identity();
}

static void read_segmented(const ds_carry_type *type, const void *value, void *carry) {
  *(ds_carry *)carry = type->op->carry->from_output(value);
}

static void write_segmented(const ds_carry_type *type, const void *carry, void *value) {
  type->op->carry->to_output(carry, value);
}

static void tidy_segmented(void *carry) { ((ds_carry *)carry)->head_follows = 0; }

// ---- The same of a generic operator ----

static void append_generic(const ds_carry_type *type, void *sofar, const void *next) {
  if (!((const ds_carry *)next)->filled) return;
  const size_t size = type->op->acc_size;
  const ds_carry *lacking = ds_find_lacking(&type->init, sofar, next);
  if (lacking && !ds_has_value(lacking)) lacking = NULL; // it is neutral
  const ds_carry head = ds_stitch(sofar, next, (ds_carry){.filled = 1});
  ds_value joined;
  memcpy(&joined, ds_accumulator_of(lacking ? lacking : next, size), size);
  if (lacking)
    type->op->generic->join(ds_user_join(type->op), &joined, ds_accumulator_of(next, size));
  *(ds_carry *)sofar = head;
  memcpy(ds_accumulator_of(sofar, size), &joined, size);
}

static void make_neutral_generic(const ds_carry_type *type, void *carry) {
  ((ds_carry *)memset(carry, 0, type->bytes))->filled = DS_NEUTRAL;
}

static void read_generic(const ds_carry_type *type, const void *value, void *carry) {
  const ds_operator *op = type->op;
  ((ds_carry *)memset(carry, 0, type->bytes))->filled = 1;
  op->generic->from_output(ds_user_join(op), value, ds_accumulator_of(carry, op->acc_size));
}

static void write_generic(const ds_carry_type *type, const void *carry, void *value) {
  const ds_operator *op = type->op;
  const void *accumulator = ds_has_value(carry) ? ds_accumulator_of(carry, op->acc_size) : NULL;
  op->generic->to_output(ds_user_join(op), accumulator, value);
}

// ---- Exact ----

static void append_exact(const ds_carry_type *type, void *sofar, const void *next) {
  ds_append_total(sofar, next, &type->init);
}

// Its kernels compare the keys themselves.
static void seed_exact(UNUSED const ds_carry_type *type, UNUSED const ds_fold *fold,
                       UNUSED uint64_t scan, UNUSED void *before) {}

static void make_empty(const ds_carry_type *type, void *carry) { memset(carry, 0, type->bytes); }

static void read_exact(const ds_carry_type *type, const void *value, void *carry) {
  const ds_carry plain = type->op->carry->from_output(value);
  ds_open_total(carry, &plain);
}

static void write_exact(const ds_carry_type *type, const void *carry, void *value) {
  ds_write_total(carry, type->out_dtype, value);
}

static void tidy_exact(void *carry) {
  ds_exact_total *total = carry;
  for (int place = 0; place < DS_DIGITS; place++)
    if (!(total->header.present >> place & 1)) total->digits[place] = 0;
}

void ds_make_carry_type(const ds_operator *op, bool exact, const void *init,
                        distscan_dtype out_dtype, ds_carry_type *type) {
  *type = (ds_carry_type){.bytes = DS_CARRY_BYTES(op->acc_size),
                          .append = op->generic ? append_generic : append_segmented,
                          .make_seed = seed_segmented,
                          .make_neutral = op->generic ? make_neutral_generic : make_identity,
                          .from_output = op->generic ? read_generic : read_segmented,
                          .to_output = op->generic ? write_generic : write_segmented,
                          .tidy = tidy_segmented,
                          .op = op,
                          .out_dtype = out_dtype};
  if (init) type->from_output(type, init, &type->wide_init);
  if (!exact) return;
  type->bytes = sizeof(ds_exact_total), type->append = append_exact, type->tidy = tidy_exact;
  type->make_seed = seed_exact, type->make_neutral = make_empty;
  type->from_output = read_exact, type->to_output = write_exact;
}
