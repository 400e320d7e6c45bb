#include "engine/description.h"

#include "base/element.h"
#include "base/error.h"
#include "engine/operands.h"
#include "engine/sized.h"
#include "engine/user_code.h"
#include "kernels/method.h"

static bool is_scheduled(const distscan_description *d) { return d->tile || d->chain; }

static distscan_status check_ranges(const distscan_description *d) {
  if ((unsigned)d->form > DISTSCAN_OFFSETS || (unsigned)d->strategy > DISTSCAN_STRATEGY_PIPELINED)
    return DS_BAD_ARGUMENT("the scan has a form or strategy out of range");
  if (!distscan_tile_name(d->tile) || !distscan_chain_name(d->chain))
    return DS_BAD_ARGUMENT("the scan has a tile or chain out of range");
  if (d->out_dtype == DISTSCAN_BOOL && d->init && *(const uint8_t *)d->init > 1)
    return DS_BAD_ARGUMENT("the init of a bool must be 0 or 1");
  return DISTSCAN_SUCCESS;
}

static distscan_status check_closed_form(const distscan_description *d, int traits) {
  if (!d->affine_base)
    return d->affine_stride ? DS_BAD_ARGUMENT("affine_stride is set, but affine_base is NULL")
                            : DISTSCAN_SUCCESS;
  if (d->join) return DS_BAD_ARGUMENT("an affine input has no closed form for a join");
  if (!DS_HAS(traits, DS_ADDS | DS_INTEGERS))
    return DS_BAD_ARGUMENT(
        "an affine input has a closed form only for an integer sum, not for the %s of %s",
        distscan_op_name(d->op), distscan_dtype_name(d->dtype));
  if (d->strategy || is_scheduled(d) || d->block_size || d->reverse)
    return DS_BAD_ARGUMENT("an affine input is summed in closed form, which has no strategy, tile, "
                           "chain, block size or reverse");
  return DISTSCAN_SUCCESS;
}

static distscan_status check_exact(const distscan_description *d) {
  if (d->exact && ds_is_complex(d->dtype))
    return DS_BAD_ARGUMENT("exact is for real floats; scan the two parts as columns of those");
  if (!d->exact || !ds_is_float(d->dtype) || d->op == DISTSCAN_MIN || d->op == DISTSCAN_MAX ||
      ds_locates(d->op))
    return DISTSCAN_SUCCESS;
  if (d->op != DISTSCAN_SUM)
    return DS_BAD_ARGUMENT("exact is for the sum of floats, not for '%s'", distscan_op_name(d->op));
  if (d->strategy != DISTSCAN_STRATEGY_SEEDED)
    return DS_BAD_ARGUMENT(
        "an exact sum needs the seeded strategy: any other would round it twice");
  return is_scheduled(d) ? DS_BAD_ARGUMENT("an exact sum needs the default tile and chain")
                         : DISTSCAN_SUCCESS;
}

static distscan_status check_generic(const distscan_description *d) {
  const char *what = d->join || d->load || d->store ? "a scan with functions of your own"
                     : ds_locates(d->op)            ? "a scan for indexes"
                                                    : "a complex scan";
  if (d->form == DISTSCAN_OFFSETS) return DS_BAD_ARGUMENT("%s has no offsets form", what);
  if (d->strategy != DISTSCAN_STRATEGY_SEEDED || is_scheduled(d))
    return DS_BAD_ARGUMENT("%s needs the seeded strategy, and the default tile and chain", what);
  if (ds_locates(d->op) && d->init) return DS_BAD_ARGUMENT("%s takes no init", what);
  return DISTSCAN_SUCCESS;
}

static distscan_status check_served(const distscan_description *d, int traits) {
  const char *name = distscan_op_name(d->op), *out = distscan_dtype_name(d->out_dtype);
  if (d->strategy == DISTSCAN_STRATEGY_DEFERRED && d->check_overflow && DS_CAN_OVERFLOW(traits))
    return DS_BAD_ARGUMENT(
        "a deferred scan cannot check for overflow: its values are not yet the final ones");
  if (d->strategy != DISTSCAN_STRATEGY_SEEDED && DS_HAS(traits, DS_NEEDS_SEED))
    return DS_BAD_ARGUMENT("'%s' into %s needs the seeded strategy: its output holds too little "
                           "for an offset to finish it",
                           name, out);
  if (is_scheduled(d) && (!DS_HAS(traits, DS_SCHEDULES) || d->reverse))
    return DS_BAD_ARGUMENT("the %s tile in the %s chain serves a forward sum, min or max into 4 or "
                           "8 bytes, not '%s'%s%s into %s",
                           distscan_tile_name(d->tile), distscan_chain_name(d->chain), name,
                           d->reverse ? " in reverse" : "", d->skip_nan ? ", skipping NaN," : "",
                           out);
  return DISTSCAN_SUCCESS;
}

// The same on every back end, so that a scan runs wherever it is tried.
static distscan_status check_block_size(const distscan_description *d) {
  const int threads = d->block_size;
  if (threads == 0) return DISTSCAN_SUCCESS;
  if (!is_scheduled(d))
    return ds_ring_takes(threads)
               ? DISTSCAN_SUCCESS
               : DS_BAD_ARGUMENT(
                     "the block size cannot be %d; the default scan takes %d to %d threads, "
                     "in steps of %d",
                     threads, DS_MIN_RING_THREADS, DS_MAX_RING_THREADS, DS_RING_THREAD_STEP);
  if (threads >= 32 && threads <= DS_MAX_THREADS && (threads & (threads - 1)) == 0)
    return DISTSCAN_SUCCESS;
  return DS_BAD_ARGUMENT(
      "the block size cannot be %d; the %s tile in the %s chain takes a power of two "
      "from 32 to %d",
      threads, distscan_tile_name(d->tile), distscan_chain_name(d->chain), DS_MAX_THREADS);
}

static distscan_status check_coeffs(const distscan_description *d) {
  if (d->op != DISTSCAN_LINEAR && (d->constant_coeff || (d->join && d->coeff_dtype)))
    return DS_BAD_ARGUMENT("only 'linear' has coefficients, not '%s'", ds_operator_name(d));
  if (d->coeff_dtype == d->out_dtype || ds_variants_of(d) & DS_WIDER_COEFFS ||
      (ds_is_float(d->coeff_dtype) && ds_is_float(d->out_dtype)))
    return DISTSCAN_SUCCESS;
  return DS_BAD_ARGUMENT("coeff_dtype must be the output's type, %s, %s",
                         distscan_dtype_name(d->out_dtype),
                         ds_is_complex(d->out_dtype) ? "or complex128" : "unless both are floats");
}

static distscan_status check_segments(const distscan_description *d) {
  const distscan_dtype keys = d->key_dtype, flags = d->flag_dtype;
  if ((keys || flags || d->segment_length) && d->form == DISTSCAN_OFFSETS)
    return DS_BAD_ARGUMENT("segments have no offsets form: each would need a value more");
  if (d->segment_length > INT64_MAX)
    return DS_BAD_ARGUMENT("the length of a segment must be below 2^63");
  if (keys && flags) return DS_BAD_ARGUMENT("segments are marked by keys or by flags, not both");
  if (keys && (!ds_is_integer(keys) || keys == DISTSCAN_BOOL))
    return DS_BAD_ARGUMENT("key_dtype must be an integer type");
  if (flags && !ds_is_integer(flags))
    return DS_BAD_ARGUMENT("flag_dtype must be bool or an integer type");
  return DISTSCAN_SUCCESS;
}

distscan_status ds_check_many_offsets(const ds_description *description) {
  const distscan_description *d = &description->given;
  if (d->affine_base)
    return DS_BAD_ARGUMENT(
        "an affine input is summed in closed form, which has no segments or batch");
  if (d->strategy != DISTSCAN_STRATEGY_SEEDED)
    return DS_BAD_ARGUMENT(
        "segments and scans along an axis need the seeded strategy: no one offset can finish them");
  if (is_scheduled(d))
    return DS_BAD_ARGUMENT("the %s tile in the %s chain serves neither segments nor an axis",
                           distscan_tile_name(d->tile), distscan_chain_name(d->chain));
  return DISTSCAN_SUCCESS;
}

static const char *what_cyclic_lacks(const ds_description *description) {
  const distscan_description *d = &description->given;
  if (ds_marks_segments(description)) return "segments";
  if (d->form == DISTSCAN_OFFSETS) return "the offsets form";
  if (ds_locates(d->op)) return "a scan for indexes";
  if (d->affine_base) return "an affine input";
  if (d->enqueue_only) return "enqueue_only";
  if (is_scheduled(d)) return "another tile or chain";
  return d->strategy == DISTSCAN_STRATEGY_SEEDED ? NULL : "a strategy other than seeded";
}

distscan_status ds_check_cyclic(const ds_description *description) {
  const char *what = what_cyclic_lacks(description);
  return what ? DS_BAD_ARGUMENT("a block-cyclic array cannot go with %s", what) : DISTSCAN_SUCCESS;
}

static void read_values(ds_description *description) {
  const distscan_description *d = &description->given;
  const ds_operator *op = &description->op;
  if (d->init) memcpy(&description->init, d->init, op->out_size);
  const bool has_init = d->init || d->op == DISTSCAN_LINEAR; // which starts from 0
  ds_make_carry_type(op, description->exact, has_init ? &description->init : NULL, d->out_dtype,
                     &description->carry);

  ds_value *coeff = &description->stored_coeff;
  if (d->constant_coeff) memcpy(coeff, d->constant_coeff, ds_size_of(d->coeff_dtype));
  description->constant_coeff = coeff->narrow;
  if (ds_is_float(d->coeff_dtype))
    description->constant_coeff.f64 = ds_real_at(d->coeff_dtype, coeff, 0);

  if (!d->affine_base) return;
  distscan_value base = {.u64 = 0};
  memcpy(&base, d->affine_base, ds_size_of(d->dtype));
  description->line = (ds_affine){ds_integer_at(d->dtype, &base, 0), (uint64_t)d->affine_stride};
}

static distscan_status find_operator(ds_description *description) {
  const distscan_description *d = &description->given;
  distscan_status status = ds_read_user_code(d, &description->user);
  if (!status) status = ds_read_operands(d, &description->user);
  if (!status && !d->join)
    status = ds_find_operator(d->op, ds_variants_of(d), d->dtype, d->out_dtype, &description->op);
  if (!status) status = ds_check_fusing(d, &description->user, &description->op);
  if (!status && (d->join || d->load || d->store))
    ds_add_user_code(&description->user, &description->op);
  return status;
}

distscan_status ds_read_description(const distscan_description *given, const ds_operator *op,
                                    ds_description *description) {
  distscan_description *d = &description->given;
  distscan_status status = ds_read_sized("distscan_description", given, d, sizeof *d);
  if (!d->out_dtype) d->out_dtype = ds_default_out_dtype(d->op, d->dtype);
  if (!d->coeff_dtype) d->coeff_dtype = d->out_dtype;
  if (!status) status = check_ranges(d);
  if (op)
    description->op = *op;
  else if (!status)
    status = find_operator(description);
  if (!status) status = check_closed_form(d, description->op.traits);
  if (status) return status;

  description->asked_strategy = d->strategy;
  if (!d->strategy || d->strategy == DISTSCAN_STRATEGY_PIPELINED)
    d->strategy = DISTSCAN_STRATEGY_SEEDED;
  description->exact = d->exact && d->op == DISTSCAN_SUM && ds_is_float(d->dtype);
  description->key_size = ds_size_of(d->key_dtype ? d->key_dtype : d->flag_dtype);
  if (d->check_overflow && DS_CAN_OVERFLOW(description->op.traits))
    description->check = ds_is_signed_integer(d->out_dtype) ? DS_CHECK_SIGNED : DS_CHECK_UNSIGNED;
  status = check_exact(d);
  if (!status && ds_runs_generically(&description->op)) status = check_generic(d);
  if (!status && ds_marks_segments(description)) status = ds_check_many_offsets(description);
  if (!status) status = check_served(d, description->op.traits);
  if (!status) status = check_block_size(d);
  if (!status) status = check_coeffs(d);
  if (!status) status = check_segments(d);
  if (!status) read_values(description);
  return status;
}

distscan_status distscan_check_description(const distscan_description *description) {
  return ds_read_description(description, NULL, &(ds_description){0});
}
