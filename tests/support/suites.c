// The suites of distscan_tests.
#include "tests/support/harness.h"

static void test_conformance(const fixture *f) {
  test_cases(f);
  test_random_scans(f);
  test_operand_order(f);
}

const suite suites[] = {
    {"accuracy", test_accuracy},
    {"affine", test_affine_inputs},
    {"allocation", test_allocation_failures},
    {"arguments", test_arguments},
    {"batch_combinations", test_batch_combinations},
    {"batches", test_batches},
    {"binding", test_binding},
    {"coeffs", test_coeffs},
    {"combinations", test_combinations},
    {"conformance", test_conformance},
    {"count_offsets", test_count_offsets},
    {"deferred", test_deferred},
    {"exact", test_exact},
    {"float_modes", test_float_modes},
    {"jobs", test_jobs},
    {"large", test_large},
    {"numbers", test_numbers},
    {"occupancy", test_occupancy},
    {"overflow", test_overflow},
    {"plans", test_plans},
    {"routes", test_routes},
    {"rounds", test_rounds},
    {"runs", test_runs},
    {"schedules", test_schedules},
    {"scratch", test_scratch},
    {"small", test_small},
    {"verifier", test_verifier},
#if DS_HAVE_CUDA
    {"gpu_occupancy", test_gpu_occupancy},
    {"graph_timeout", test_graph_timeout},
    {"graphs", test_graphs},
    {"memory_kinds", test_memory_kinds},
    {"occupancy_oracle", test_occupancy_oracle},
    {"streams", test_streams},
    {"window", test_window},
    {"nccl_timeout", test_nccl_timeout},
#endif
    {0},
};
