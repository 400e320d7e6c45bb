#include "engine/associativity.h"

#include <inttypes.h>

#include "base/hash.h"
#include "engine/params.h"

enum { TRIPLES = 64 };

// As the total of that element alone, so that a load makes it on its own device.
static distscan_status fetch_element(distscan_plan *plan, uint64_t index, ds_value *value) {
  const ds_carry_type *type = &plan->description.carry;
  ds_params params = ds_plan_reduce_params(plan, plan->carries.identity, plan->carries.sample);
  params.batch = (ds_batch){.outer = 1, .inner = 1}, params.keys = (ds_keys){0};
  params.count = 1, params.groups = NULL, params.generic.first_index = index;
  if (params.in) params.in = (const char *)params.in + index * plan->op.in_size;
  ds_any_carry total = {0};
  distscan_status status = plan->backend->reduce(&plan->worker, &params);
  plan->passes++;
  if (!status) status = plan->backend->copy(&total, params.end, type->bytes, plan->worker.stream);
  if (!status) status = plan->backend->finish(plan->worker.stream);
  type->to_output(type, &total, value);
  return status;
}

static ds_value joined(const ds_operator *op, ds_value left, ds_value right) {
  op->generic->join(ds_user_join(op), &left, &right);
  return left;
}

// A triple is of neighbours in one line, since a join may make sense only of those.
distscan_status ds_check_associativity(distscan_plan *plan) {
  const ds_arguments *arguments = &plan->arguments;
  const ds_operator *op = &plan->op;
  const uint64_t lines = ds_lines_of(arguments), count = arguments->count;
  const uint64_t inner = arguments->given.starts ? lines : arguments->inner; // as it is packed
  for (uint64_t triple = 0; triple < TRIPLES && triple + 2 < count; triple++) {
    const uint64_t drawn = ds_hash_word(DS_HASH_START, triple), line = (drawn >> 32) % lines;
    const uint64_t row = count - 2 <= TRIPLES ? triple : drawn % (count - 2);
    ds_value terms[3];
    for (uint64_t i = 0; i < 3; i++) {
      const uint64_t index = (line / inner * count + row + i) * inner + line % inner;
      const distscan_status status =
          fetch_element(plan, index, &terms[plan->description.given.reverse ? 2 - i : i]);
      if (status) return status;
    }
    const ds_value from_left = joined(op, joined(op, terms[0], terms[1]), terms[2]);
    const ds_value from_right = joined(op, terms[0], joined(op, terms[1], terms[2]));
    if (!plan->description.given.check_associative(&from_left, &from_right))
      return DS_BAD_ARGUMENT("the join is not associative: (a b) c differs from a (b c) for the "
                             "three elements from %" PRIu64 " on, along this rank's axis",
                             row);
  }
  return DISTSCAN_SUCCESS;
}
