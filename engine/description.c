#include "engine/description.h"

#include "base/element.h"
#include "base/error.h"
#include "engine/sized.h"
#include "kernels/method.h"

static bool is_scheduled(const distscan_description *d) { return d->tile || d->chain; }

static distscan_status check_ranges(const distscan_description *d) {
  if ((unsigned)d->form > DISTSCAN_OFFSETS || (unsigned)d->strategy > DISTSCAN_STRATEGY_DEFERRED)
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
  if (!d->exact || !ds_is_float(d->dtype) || d->op == DISTSCAN_MIN || d->op == DISTSCAN_MAX)
    return DISTSCAN_SUCCESS;
  if (d->op != DISTSCAN_SUM)
    return DS_BAD_ARGUMENT("exact is for the sum of floats, not for '%s'", distscan_op_name(d->op));
  if (d->strategy != DISTSCAN_STRATEGY_SEEDED)
    return DS_BAD_ARGUMENT(
        "an exact sum needs the seeded strategy: any other would round it twice");
  return is_scheduled(d) ? DS_BAD_ARGUMENT("an exact sum needs the default tile and chain")
                         : DISTSCAN_SUCCESS;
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
  if (d->op != DISTSCAN_LINEAR && d->constant_coeff)
    return DS_BAD_ARGUMENT("only 'linear' has coefficients, not '%s'", distscan_op_name(d->op));
  if (d->coeff_dtype != d->out_dtype && !(ds_is_float(d->coeff_dtype) && ds_is_float(d->out_dtype)))
    return DS_BAD_ARGUMENT("coeff_dtype must be the output's type, %s, unless both are floats",
                           distscan_dtype_name(d->out_dtype));
  return DISTSCAN_SUCCESS;
}

static distscan_status check_segments(const distscan_description *d) {
  const distscan_dtype keys = d->key_dtype, flags = d->flag_dtype;
  if ((keys || flags || d->segment_length) && d->form == DISTSCAN_OFFSETS)
    return DS_BAD_ARGUMENT("segments have no offsets form: each would need a value more");
  if (d->segment_length > INT64_MAX)
    return DS_BAD_ARGUMENT("the length of a segment must be below 2^63");
  if (keys && flags) return DS_BAD_ARGUMENT("segments are marked by keys or by flags, not both");
  if (keys && (!ds_size_of(keys) || ds_is_float(keys) || keys == DISTSCAN_BOOL))
    return DS_BAD_ARGUMENT("key_dtype must be an integer type");
  if (flags && (!ds_size_of(flags) || ds_is_float(flags)))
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

static distscan_value value_at(const void *pointer, distscan_dtype dtype) {
  distscan_value value = {.u64 = 0};
  if (pointer) memcpy(&value, pointer, ds_size_of(dtype));
  return value;
}

static void read_values(ds_description *description) {
  const distscan_description *d = &description->given;
  const ds_operator *op = &description->op;
  description->init = value_at(d->init, d->out_dtype);
  const bool has_init = d->init || d->op == DISTSCAN_LINEAR; // which starts from 0
  const ds_carry init = has_init ? op->carry->from_output(&description->init) : (ds_carry){0};
  description->carry =
      (description->exact ? ds_exact_carry : ds_segmented_carry)(op, init, d->out_dtype);

  const distscan_value coeff = value_at(d->constant_coeff, d->coeff_dtype);
  description->constant_coeff = coeff;
  if (ds_is_float(d->coeff_dtype))
    description->constant_coeff.f64 = ds_real_at(d->coeff_dtype, &coeff, 0);

  const distscan_value base = value_at(d->affine_base, d->dtype);
  if (d->affine_base)
    description->line = (ds_affine){ds_integer_at(d->dtype, &base, 0), (uint64_t)d->affine_stride};
}

distscan_status ds_read_description(const distscan_description *given, const ds_operator *op,
                                    ds_description *description) {
  distscan_description *d = &description->given;
  distscan_status status = ds_read_sized("distscan_description", given, d, sizeof *d);
  if (!d->out_dtype) d->out_dtype = d->dtype;
  if (!d->coeff_dtype) d->coeff_dtype = d->out_dtype;
  if (!status) status = check_ranges(d);
  if (op)
    description->op = *op;
  else if (!status)
    status = ds_find_operator(d->op, ds_variants_of(d), d->dtype, d->out_dtype, &description->op);
  if (!status) status = check_closed_form(d, description->op.traits);
  if (status) return status;

  if (!d->strategy) d->strategy = DISTSCAN_STRATEGY_SEEDED;
  description->exact = d->exact && d->op == DISTSCAN_SUM && ds_is_float(d->dtype);
  description->key_size = ds_size_of(d->key_dtype ? d->key_dtype : d->flag_dtype);
  if (d->check_overflow && DS_CAN_OVERFLOW(description->op.traits))
    description->check = ds_is_signed_integer(d->out_dtype) ? DS_CHECK_SIGNED : DS_CHECK_UNSIGNED;
  status = check_exact(d);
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
