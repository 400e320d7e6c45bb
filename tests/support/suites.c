// The suites of distscan_tests and, with MOCKED, of distscan_mocked_tests.
#include "tests/support/harness.h"

static void test_conformance(const fixture *f) {
  test_cases(f);
  test_random_scans(f);
  test_operand_order(f);
}

static void test_batches(const fixture *f) {
  test_batch_cases(f);
  test_batch_draws(f);
}

const suite suites[] = {
    {"accuracy", test_accuracy},
    {"affine", test_affine_inputs},
    {"after_scans", test_after_scans},
    {"allocation", test_allocation_failures},
    {"arguments", test_arguments},
    {"batch_combinations", test_batch_combinations},
    {"batch_draws", test_batch_draws},
    {"batches", test_batches},
    {"binding", test_binding},
    {"cache", test_cache},
    {"choices", test_choices},
    {"coeffs", test_coeffs},
    {"combinations", test_combinations},
    {"compaction", test_compaction},
    {"conformance", test_conformance},
    {"cores", test_cores},
    {"count_offsets", test_count_offsets},
    {"cyclic", test_cyclic},
    {"deferred", test_deferred},
    {"exact", test_exact},
    {"float_modes", test_float_modes},
    {"generic", test_generic},
    {"jobs", test_jobs},
    {"large", test_large},
    {"last_heads", test_last_heads},
    {"numbers", test_numbers},
    {"occupancy", test_occupancy},
    {"operand_order", test_operand_order},
    {"operands", test_operands},
    {"overflow", test_overflow},
    {"plans", test_plans},
    {"random", test_random_scans},
    {"routes", test_routes},
    {"rounds", test_rounds},
    {"row_starts", test_row_starts},
    {"runs", test_runs},
    {"schedules", test_schedules},
    {"scratch", test_scratch},
    {"shard_totals", test_shard_totals},
    {"small", test_small},
    {"user_code", test_user_code},
    {"user_source", test_user_source},
    {"verifier", test_verifier},
#if DS_HAVE_CUDA
    {"boxes", test_boxes},
    {"certainty", test_certainty},
#endif
#ifdef MOCKED
    {"block", test_block},
    {"failed_launches", test_failed_launches},
    {"fitting", test_fitting},
    {"look_back", test_look_back},
    {"new_thread", test_new_thread},
    {"one_rank", test_one_rank},
    {"same_bits", test_same_bits},
    {"sharing", test_sharing},
    {"warp", test_warp},
#elif DS_HAVE_CUDA
    {"compiler", test_compiler},
    {"gpu_occupancy", test_gpu_occupancy},
    {"graph_timeout", test_graph_timeout},
    {"graphs", test_graphs},
    {"memory_kinds", test_memory_kinds},
    {"occupancy_oracle", test_occupancy_oracle},
    {"shared_gpu", test_shared_gpu},
    {"streams", test_streams},
    {"nccl_timeout", test_nccl_timeout},
#endif
    {0},
};
