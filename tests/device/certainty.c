// Real data passes through the certified sum without a doubt, and data made to defeat it does not.
// The results are the same either way, so no other test would tell.
#include <math.h>
#include <stdlib.h>

#include "app/common/generate.h"
#include "base/element.h"
#include "engine/plan.h"
#include "tests/support/harness.h"

typedef enum data { UNIFORM, LOGNORMAL, WITH_A_NAN, WITH_AN_OUTLIER, CANCELLING, DATA_COUNT } data;

static void draw_terms(data kind, const array_part *terms, uint64_t inner) {
  generate(kind == UNIFORM ? PATTERN_RANDOM : PATTERN_NORMAL, random_bits(), terms);
  for (uint64_t i = 0; kind == LOGNORMAL && i < terms->count; i++)
    ds_put_real(terms->dtype, terms->values, i,
                exp(6 * ds_real_at(terms->dtype, terms->values, i)));
  if (kind == WITH_A_NAN) ds_put_real(terms->dtype, terms->values, terms->count / 3, NAN);
  if (kind == WITH_AN_OUTLIER) ds_put_real(terms->dtype, terms->values, terms->count / 3, 1e30);
  // The last sum is a term that the bounds have lost.
  const double cancelling[] = {0x1p100, 1, 0x1p-100, -0x1p100, -1};
  for (uint64_t i = 0; kind == CANCELLING && i < DS_LENGTH(cancelling); i++)
    ds_put_real(terms->dtype, terms->values, i * inner, cancelling[i]);
}

static void check(const fixture *f, distscan_options options, data kind, uint64_t total) {
  now_testing("data %d of %s, outer %d, inner %d", kind, distscan_dtype_name(options.dtype),
              (int)options.outer, (int)options.inner);
  options.size = sizeof options, options.exact = 1;
  void *terms = must_allocate(total * sizeof(double));
  draw_terms(kind, &(array_part){options.dtype, terms, 0, total}, options.inner);
  distscan_plan *plan = NULL;
  if (EXPECT_SUCCESS(distscan_plan_create(
          f->context, terms, terms, total / options.outer / options.inner, &options, &plan)) &&
      EXPECT_SUCCESS(distscan_start(plan)) && EXPECT_SUCCESS(distscan_wait(plan, NULL))) {
    uint32_t doubt = 2; // which the scratch memory starts with
    EXPECT_SUCCESS(ds_device_copy(f->context, &doubt, plan->worker.scratch, sizeof doubt));
    EXPECT(doubt == (kind == CANCELLING), "the doubt is %u", doubt);
  }
  distscan_plan_destroy(plan);
  free(terms);
}

void test_certainty(const fixture *f) {
  const distscan_options shapes[] = {
      {.outer = 1, .inner = 1}, {.outer = 16, .inner = 1}, {.outer = 1, .inner = 64}};
  for (size_t shape = 0; shape < DS_LENGTH(shapes); shape++) {
    distscan_options options = shapes[shape];
    for (data kind = 0; kind < DATA_COUNT; kind++) {
      options.dtype = DISTSCAN_FLOAT32;
      check(f, options, kind, f->has_many_sms ? 1 << 22 : 1 << 14);
      options.dtype = DISTSCAN_FLOAT64;
      if (f->has_many_sms) check(f, options, kind, 1 << 22);
    }
  }
}
