#include "engine/user_code.h"

#include "base/error.h"
#include "base/hash.h"
#include "comm/agree.h"
#include "engine/sized.h"

static distscan_status read_function(const char *role, const distscan_function *given,
                                     distscan_function *function, ds_user_code *user) {
  if (!given) return DISTSCAN_SUCCESS;
  const distscan_status status =
      ds_read_sized("distscan_function", given, function, sizeof *function);
  if (status) return status;
  if (function->value_size == 0 || function->value_size > DISTSCAN_MAX_VALUE_SIZE)
    return DS_BAD_ARGUMENT("the %s's value has %zu bytes; it may have 1 to %d", role,
                           function->value_size, DISTSCAN_MAX_VALUE_SIZE);
  if (function->parameter_size > DISTSCAN_MAX_PARAMETER_SIZE)
    return DS_BAD_ARGUMENT("the %s's parameters have %zu bytes, and the limit is %d; pass a "
                           "pointer to them",
                           role, function->parameter_size, DISTSCAN_MAX_PARAMETER_SIZE);
  if (function->parameter_size > user->parameter_size)
    user->parameter_size = function->parameter_size;
  const uint64_t facts[] = {ds_text_setting(role), ds_text_setting(function->name),
                            function->value_size, function->parameter_size};
  user->digest = ds_hash_words(user->digest, facts, sizeof facts);
  return DISTSCAN_SUCCESS;
}

static distscan_status check_join(const distscan_description *d, const ds_user_code *user) {
  if (!user->join.loop)
    return DS_BAD_ARGUMENT(
        "the join needs its loop, even on a GPU: the ranks may join on the host");
  if (d->op || d->dtype || d->out_dtype)
    return DS_BAD_ARGUMENT("a join takes the place of op, dtype and out_dtype; leave them zero");
  if (d->skip_nan || d->exact || d->check_overflow || d->float32_carry)
    return DS_BAD_ARGUMENT(
        "skip_nan, exact, check_overflow and float32_carry are for built-in operators, not a join");
  if (d->check_associative && d->enqueue_only)
    return DS_BAD_ARGUMENT("check_associative waits for its samples, so it cannot be enqueue_only");
  return DISTSCAN_SUCCESS;
}

distscan_status ds_read_user_code(const distscan_description *given, ds_user_code *user) {
  *user = (ds_user_code){0};
  if (given->check_associative && !given->join)
    return DS_BAD_ARGUMENT("check_associative is set, but there is no join to check");
  if (!given->join && !given->load && !given->store)
    return given->source ? DS_BAD_ARGUMENT("source is set, but no join, load or store")
                         : DISTSCAN_SUCCESS;
  user->source = given->source;
  user->digest = given->source ? ds_hash_bytes(given->source, strlen(given->source)) : 0;
  distscan_status status = read_function("join", given->join, &user->join, user);
  if (!status) status = read_function("load", given->load, &user->load, user);
  if (!status) status = read_function("store", given->store, &user->store, user);
  return status || !given->join ? status : check_join(given, user);
}

distscan_status ds_check_fusing(const distscan_description *given, const ds_user_code *user,
                                const ds_operator *op) {
  if (!given->load && !given->store) return DISTSCAN_SUCCESS;
  if (!given->join && (op->traits & (DS_GENERIC | DS_RECURS)))
    return DS_BAD_ARGUMENT("'%s' of %s takes no load or store; write it as a join",
                           distscan_op_name(given->op), distscan_dtype_name(given->dtype));
  if (!given->join && (op->conversion.from || op->in_size != op->out_size))
    return DS_BAD_ARGUMENT("a scan with a load or a store has one type, which is not bool, and "
                           "skips no NaN; let the load convert");
  if (given->exact || given->check_overflow || given->affine_base)
    return DS_BAD_ARGUMENT(
        "a scan with a load or a store cannot be exact, checked for overflow or affine");
  const size_t size = given->join ? user->join.value_size : op->out_size;
  const distscan_function *odd =
      user->load.value_size == size || !given->load ? &user->store : &user->load;
  if (!odd->size || odd->value_size == size) return DISTSCAN_SUCCESS;
  return DS_BAD_ARGUMENT("the %s's value has %zu bytes, but the scan's has %zu",
                         odd == &user->load ? "load" : "store", odd->value_size, size);
}
