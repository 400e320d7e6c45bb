# For the mocked tests too.
add_library(harness OBJECT
  support/batch_trial.c support/elements.c support/harness.c support/inputs.c support/jobs.c
  support/reference.c support/subjects.c support/trial.c support/view.c
  unit/allocation.c unit/arguments.c unit/binding.c unit/cache.c unit/cores.c unit/numbers.c
  unit/occupancy.c unit/plans.c unit/routes.c unit/schedules.c unit/scratch.c unit/user_code.c
  unit/verifier.c conformance/after_scans.c conformance/generic.c
  conformance/accuracy.c conformance/affine_inputs.c conformance/batch_cases.c
  conformance/batches.c conformance/cases.c conformance/coeffs.c conformance/count_offsets.c
  conformance/deferred.c conformance/exact.c conformance/float_modes.c conformance/large.c
  conformance/operand_order.c conformance/overflow.c conformance/random_scans.c
  conformance/cyclic.c conformance/one_pass.c conformance/rounds.c conformance/row_starts.c
  conformance/runs.c)
distscan_embed(harness test_header tests/support/maps.h)
target_link_libraries(harness PUBLIC distscan_app)
target_link_options(harness INTERFACE LINKER:--wrap=malloc,--wrap=calloc)

add_executable(distscan_tests support/suites.c)
target_link_libraries(distscan_tests PRIVATE harness)
if(have_cuda)
  target_sources(harness PRIVATE device/boxes.c device/certainty.c device/same_bits.c)
  target_link_libraries(harness PUBLIC CUDA::cudart_static)
  target_sources(distscan_tests PRIVATE device/cuda_runtime.c device/graphs.c device/hog.cu
    device/shared_gpu.c unit/compiler.c unit/occupancy_oracle.c)
endif()

foreach(program collectives lifetimes shared_library)
  add_executable(${program} unit/${program}.c)
  target_link_libraries(${program} PRIVATE distscan::distscan distscan_flags)
endforeach()
add_executable(peers device/peers.c)
target_link_libraries(peers PRIVATE distscan::core distscan_flags)
foreach(program same_bits team without_mpi)
  add_executable(${program} unit/${program}.c)
  target_link_libraries(${program} PRIVATE distscan::core distscan_flags Threads::Threads m)
endforeach()
find_package(OpenMP QUIET COMPONENTS C)
if(OpenMP_C_FOUND)
  target_link_libraries(team PRIVATE OpenMP::OpenMP_C)
endif()

include(CheckLanguage)
check_language(CXX)
if(CMAKE_CXX_COMPILER)
  enable_language(CXX)
  add_executable(cpp unit/cpp.cpp)
  set_target_properties(cpp PROPERTIES CXX_STANDARD 17 CXX_EXTENSIONS OFF)
  target_link_libraries(cpp PRIVATE distscan::distscan distscan_flags)
endif()
if(have_fortran)
  add_executable(fortran unit/fortran.f90)
  target_link_libraries(fortran PRIVATE distscan::fortran distscan_flags)
endif()

# Built against a release's own headers, and linked with today's library.
add_executable(compat_0.1 compat/0.1/program.c)
target_include_directories(compat_0.1 BEFORE PRIVATE compat/0.1/include)
target_link_libraries(compat_0.1 PRIVATE distscan::distscan distscan_flags m)

add_executable(distscan_rigged support/faults.c support/made_up_gpus.c ../app/cli/main.c)
target_link_libraries(distscan_rigged PRIVATE distscan_app)
foreach(function ds_cuda_list ds_cuda_open ds_plan_time_phases ds_push_range
    calloc fsync malloc pread64 pwrite64 rename)
  target_link_options(distscan_rigged PRIVATE LINKER:--wrap=${function})
endforeach()
set(command_environment DISTSCAN_RIGGED=$<TARGET_FILE:distscan_rigged>
  DISTSCAN_TESTS=$<TARGET_FILE:distscan_tests>)

if(have_cuda)
  add_library(mock_cuda OBJECT support/mock/cuda.c support/mock/kernels.c
    support/emulator/build.c support/emulator/scheduler.c)
  target_link_libraries(mock_cuda PUBLIC distscan_app CUDA::cudart_static)
  target_compile_definitions(mock_cuda PRIVATE SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")
  target_compile_options(mock_cuda PRIVATE -U_FORTIFY_SOURCE) # which forbids jumps between stacks
  file(STRINGS support/mock/cuda.c mocks REGEX "^(MOCK|DOES_NOTHING)\\(")
  file(STRINGS support/mock/kernels.c more_mocks REGEX "^(MOCK|DOES_NOTHING)\\(")
  string(REGEX MATCHALL "cuda[A-Z][A-Za-z]+,|d[ls][a-z_]+," mocks "${mocks};${more_mocks}")
  foreach(function ${mocks} cudaGetDeviceProperties_v2) # the last is CUDA 12's name
    string(REPLACE , "" function ${function})
    target_link_options(mock_cuda INTERFACE LINKER:--wrap=${function})
  endforeach()
  add_executable(distscan_mocked ../app/cli/main.c)
  add_executable(distscan_mocked_tests support/suites.c support/mock/suites.c device/layers.c)
  target_compile_definitions(distscan_mocked_tests PRIVATE MOCKED)
  add_executable(mocked_peers device/peers.c)
  set_target_properties(distscan_mocked distscan_mocked_tests mocked_peers
    PROPERTIES ENABLE_EXPORTS ON) # for emulated kernels
  target_link_libraries(distscan_mocked PRIVATE mock_cuda)
  target_link_libraries(mocked_peers PRIVATE mock_cuda)
  target_link_libraries(distscan_mocked_tests PRIVATE harness mock_cuda)
  list(APPEND command_environment DISTSCAN_MOCKED=$<TARGET_FILE:distscan_mocked>)
endif()

if(have_nccl)
  add_library(mock_nccl MODULE support/mock/nccl.c)
  target_include_directories(mock_nccl SYSTEM PRIVATE ${NCCL_INCLUDE_DIR} ${CUDAToolkit_INCLUDE_DIRS})
  target_link_libraries(mock_nccl PRIVATE distscan_flags MPI::MPI_C)
endif()

if(have_nvtx)
  add_library(nvtx_recorder MODULE support/nvtx_recorder.c)
  target_include_directories(nvtx_recorder SYSTEM PRIVATE ${NVTX_INCLUDE_DIR})
  target_link_libraries(nvtx_recorder PRIVATE distscan_flags)
  list(APPEND command_environment NVTX_RECORDER=$<TARGET_FILE:nvtx_recorder>)
endif()

# Lets Open MPI 4 and 5 run more ranks than cores, as root, and start quickly.
set(test_environment
  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_pml=ob1
  OMPI_MCA_btl=^ofi,openib,uct OMPI_MCA_btl_tcp_if_include=lo
  # In a virtual machine, to list the PCI devices takes a third of a launch.
  HWLOC_COMPONENTS=-pci,-linuxio,-opencl,-gl
  OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
  OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_odls_base_sigkill_timeout=0
  # A rank that waits would spin on a core that another needs.
  OMPI_MCA_mpi_yield_when_idle=1 MPIR_CVAR_CH4_PROGRESS_THROTTLE=1)
list(APPEND test_environment DISTSCAN_TUNING=none DISTSCAN_CACHE=${PROJECT_BINARY_DIR}/kernel-cache)
if(DISTSCAN_SANITIZE)
  list(APPEND test_environment
    ASAN_OPTIONS=allocator_may_return_null=1:fast_unwind_on_malloc=0
    LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/support/leaks.supp:print_suppressions=0)
  set_source_files_properties(support/mpi_leaks.c PROPERTIES COMPILE_DEFINITIONS _GNU_SOURCE)
  # The command is launched thousands of times.
  foreach(program distscan distscan_rigged distscan_tests)
    target_sources(${program} PRIVATE support/mpi_leaks.c)
  endforeach()
  list(APPEND command_environment ASAN_OPTIONS=allocator_may_return_null=1)
endif()

# A test is labelled `gpu` or `cpu`, and reports "skipped" by exiting with 77.
function(distscan_test name backend)
  cmake_parse_arguments(PARSE_ARGV 2 test "" "" "COMMAND;ENVIRONMENT")
  add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/support/apart ${test_COMMAND})
  string(REPLACE cuda gpu label ${backend})
  set_tests_properties(${name} PROPERTIES LABELS ${label} TIMEOUT 600 SKIP_RETURN_CODE 77
    ENVIRONMENT "${test_environment};${test_ENVIRONMENT}")
  if(label STREQUAL gpu AND have_nvrtc AND NOT name STREQUAL fill_cache)
    set_tests_properties(${name} PROPERTIES FIXTURES_REQUIRED kernels)
  endif()
endfunction()

function(distscan_suite suite backend exchange strategy ranks)
  cmake_parse_arguments(PARSE_ARGV 5 suite "" "DRAWS;VARIANT" "UNDER;METHOD;ENVIRONMENT")
  string(JOIN . name ${suite} ${backend} ${exchange} ${strategy} n${ranks} ${suite_METHOD}
    ${suite_VARIANT})
  distscan_test(${name} ${backend} ENVIRONMENT ${suite_ENVIRONMENT} COMMAND
    ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} ${MPIEXEC_PREFLAGS} ${suite_UNDER}
    $<TARGET_FILE:distscan_tests> ${suite} ${backend} ${exchange} ${strategy} ${suite_DRAWS}
    ${suite_METHOD})
endfunction()

if(have_nvrtc)
  distscan_test(fill_cache cuda COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/support/fill-cache
    ${MPIEXEC_EXECUTABLE} $<TARGET_FILE:distscan>)
  set_tests_properties(fill_cache PROPERTIES FIXTURES_SETUP kernels TIMEOUT 3600)
endif()

set(sanitizer ${CMAKE_CURRENT_SOURCE_DIR}/support/under-sanitizer)
set(portable VARIANT portable ENVIRONMENT DISTSCAN_KERNELS=portable)
# Open MPI's own choice is a linear chain; this one groups the operands otherwise.
set(doubling VARIANT doubling ENVIRONMENT
  OMPI_MCA_coll_tuned_use_dynamic_rules=1 OMPI_MCA_coll_tuned_exscan_algorithm=2)

foreach(strategy seeded fixup)
  foreach(ranks 1 2 3 8)
    math(EXPR draws "60 + 200 / ${ranks}")
    distscan_suite(conformance cpu mpi ${strategy} ${ranks} DRAWS ${draws})
    distscan_suite(conformance cuda mpi ${strategy} ${ranks} DRAWS ${draws})
    # On a shared GPU, each NCCL collective waits for every rank's time slice.
    distscan_suite(conformance cuda nccl ${strategy} ${ranks} DRAWS 50)
  endforeach()
  distscan_suite(combinations cuda nccl ${strategy} 2 DRAWS 25)
  distscan_suite(conformance cpu mpi ${strategy} 8 DRAWS 40 ${doubling})
  distscan_suite(combinations cpu mpi ${strategy} 8 DRAWS 15 ${doubling})
  distscan_suite(accuracy cpu mpi ${strategy} 8 ${doubling})
  foreach(backend cpu cuda)
    distscan_suite(conformance ${backend} mpi ${strategy} 2 DRAWS 120 ${portable})
    distscan_suite(combinations ${backend} mpi ${strategy} 3)
    distscan_suite(combinations ${backend} mpi ${strategy} 2 ${portable})
    distscan_suite(overflow ${backend} mpi ${strategy} 2)
  endforeach()
  distscan_suite(accuracy cuda nccl ${strategy} 3)
  distscan_suite(large cuda mpi ${strategy} 2)
  distscan_suite(streams cuda nccl ${strategy} 2)
endforeach()

foreach(tile shuffle hillis-steele hillis-steele-inplace blelloch)
  foreach(chain lookback three-phase)
    if(tile STREQUAL shuffle AND chain STREQUAL lookback)
      continue() # the default, above
    endif()
    set(method METHOD ${tile} ${chain})
    foreach(backend cpu cuda)
      distscan_suite(conformance ${backend} mpi seeded 1 DRAWS 52 ${method})
      distscan_suite(conformance ${backend} mpi fixup 2 DRAWS 52 ${method})
    endforeach()
    distscan_suite(small cuda mpi seeded 1 DRAWS 30 ${method} UNDER ${sanitizer} racecheck
      VARIANT racecheck)
  endforeach()
endforeach()
foreach(chain lookback three-phase) # the rest of a scan is the same for every tile
  set(method METHOD blelloch ${chain})
  distscan_suite(conformance cuda nccl seeded 3 DRAWS 10 ${method})
  distscan_suite(conformance cpu mpi seeded 3 DRAWS 20 ${method})
  distscan_suite(accuracy cuda mpi seeded 2 DRAWS 0 ${method})
  distscan_suite(large cuda mpi seeded 1 DRAWS 0 ${method})
  distscan_suite(small cuda mpi seeded 1 DRAWS 30 ${method} UNDER ${sanitizer} memcheck
    VARIANT memcheck)
  foreach(backend cpu cuda)
    distscan_suite(overflow ${backend} mpi seeded 1 DRAWS 0 ${method})
  endforeach()
endforeach()

foreach(backend cpu cuda)
  distscan_suite(batches ${backend} mpi seeded 1 DRAWS 200)
  distscan_suite(batches ${backend} mpi seeded 3 DRAWS 120)
  distscan_suite(batches ${backend} mpi seeded 8 DRAWS 30 ${doubling})
  distscan_suite(batch_combinations ${backend} mpi seeded 2)
endforeach()
distscan_suite(batches cuda mpi seeded 2 DRAWS 120 ${portable})
distscan_suite(batch_combinations cuda mpi seeded 1)
distscan_suite(batches cuda nccl seeded 3 DRAWS 60)
distscan_suite(batch_combinations cuda nccl seeded 2 DRAWS 25)
distscan_suite(batches cuda mpi seeded 2 DRAWS 60 UNDER ${sanitizer} memcheck VARIANT memcheck)

foreach(backend cpu cuda)
  distscan_suite(exact ${backend} mpi seeded 1 DRAWS 100)
  distscan_suite(exact ${backend} mpi seeded 3 DRAWS 40)
  distscan_suite(exact ${backend} mpi seeded 2 DRAWS 20 ${portable})
endforeach()
distscan_suite(exact cpu mpi seeded 8 DRAWS 14 ${doubling})
distscan_suite(exact cuda nccl seeded 3 DRAWS 20)
distscan_suite(exact cuda mpi seeded 2 DRAWS 14 UNDER ${sanitizer} memcheck VARIANT memcheck)

# The CPU's instruction sets and threads. The name also seeds the draws.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  set(sets portable avx2 avx512)
else()
  set(sets portable auto)
endif()
foreach(set ${sets})
  foreach(threads 1 2 5)
    set(variant VARIANT ${set}.t${threads} ENVIRONMENT
      DISTSCAN_KERNELS=${set} DISTSCAN_TEST_THREADS=${threads} DISTSCAN_TEST_SEED=${set}${threads})
    foreach(suite conformance batches exact generic after_scans)
      distscan_suite(${suite} cpu mpi seeded 1 DRAWS 60 ${variant})
    endforeach()
  endforeach()
  foreach(suite accuracy batch_combinations combinations)
    distscan_suite(${suite} cpu mpi seeded 1 ${variant})
  endforeach()
  distscan_test(same_bits.${set} cpu COMMAND $<TARGET_FILE:same_bits> 250
    ENVIRONMENT DISTSCAN_KERNELS=${set})
endforeach()
foreach(case counts calls sharing fork region)
  distscan_test(team.${case} cpu COMMAND $<TARGET_FILE:team> ${case})
endforeach()

# Over the caller's callbacks.
distscan_suite(conformance cpu gather seeded 3 DRAWS 40)
distscan_suite(conformance cpu gather fixup 2 DRAWS 40)
distscan_suite(batches cpu gather seeded 3 DRAWS 40)
distscan_suite(exact cpu gather seeded 3 DRAWS 14)
distscan_suite(arguments cpu gather seeded 3)
distscan_suite(conformance cuda gather seeded 2 DRAWS 20)
distscan_suite(deferred cuda nccl-callbacks seeded 2)

foreach(backend cpu cuda)
  distscan_suite(runs ${backend} mpi seeded 1 DRAWS 330)
  distscan_suite(runs ${backend} mpi seeded 3 DRAWS 110)
  distscan_suite(runs ${backend} gather seeded 2 DRAWS 66)
  distscan_suite(plans ${backend} mpi seeded 3)
endforeach()
distscan_suite(runs cpu mpi seeded 8 DRAWS 22 ${doubling})
distscan_suite(runs cuda nccl seeded 3 DRAWS 33)
distscan_suite(runs cuda mpi seeded 1 DRAWS 110 ${portable})
distscan_suite(runs cuda mpi seeded 2 DRAWS 22 UNDER ${sanitizer} memcheck VARIANT memcheck)
distscan_suite(plans cpu gather seeded 2)
distscan_suite(plans cuda nccl seeded 2)

foreach(backend cpu cuda)
  distscan_suite(generic ${backend} mpi seeded 1 DRAWS 384)
  distscan_suite(generic ${backend} mpi seeded 3 DRAWS 128)
  distscan_suite(generic ${backend} gather seeded 2 DRAWS 128)
  distscan_suite(operands ${backend} mpi seeded 1 DRAWS 240)
  distscan_suite(operands ${backend} tree pipelined 3 DRAWS 72)
  distscan_suite(user_code ${backend} mpi seeded 1)
  distscan_suite(user_code ${backend} mpi seeded 3)
  distscan_suite(after_scans ${backend} mpi seeded 1 DRAWS 80)
  distscan_suite(after_scans ${backend} mpi seeded 4 DRAWS 40)
  distscan_suite(after_scans ${backend} gather seeded 2 DRAWS 16)
endforeach()
distscan_suite(generic cpu mpi seeded 8 DRAWS 32 ${doubling})
distscan_suite(generic cuda nccl seeded 3 DRAWS 64)
distscan_suite(after_scans cuda nccl seeded 2 DRAWS 16)
foreach(tool memcheck racecheck)
  distscan_suite(generic cuda mpi seeded 1 DRAWS 48 UNDER ${sanitizer} ${tool} VARIANT ${tool}
    ENVIRONMENT DISTSCAN_TEST_SMALL=1)
  distscan_suite(operands cuda mpi seeded 1 DRAWS 24 UNDER ${sanitizer} ${tool} VARIANT ${tool}
    ENVIRONMENT DISTSCAN_TEST_SMALL=1)
  distscan_suite(compaction cuda mpi seeded 1 DRAWS 16 UNDER ${sanitizer} ${tool} VARIANT ${tool}
    ENVIRONMENT DISTSCAN_TEST_SMALL=1)
endforeach()

# The tree, the pipeline, block-cyclic arrays, and the other ways to read a shard once.
foreach(ranks RANGE 1 13)
  math(EXPR draws "12 + 60 / ${ranks}")
  distscan_suite(operand_order cpu tree seeded ${ranks} DRAWS ${draws})
  distscan_suite(generic cpu tree pipelined ${ranks} DRAWS ${draws})
  distscan_suite(cyclic cpu tree seeded ${ranks} DRAWS 84)
  distscan_suite(shard_totals cpu tree seeded ${ranks} DRAWS ${draws})
  if(ranks GREATER 1)
    distscan_suite(last_heads cpu tree seeded ${ranks} DRAWS 4)
  endif()
endforeach()
distscan_suite(conformance cpu tree fixup 5 DRAWS 40)
distscan_suite(accuracy cpu tree seeded 5)
distscan_suite(exact cpu tree seeded 5 DRAWS 14)
distscan_suite(batches cpu tree-callbacks seeded 5 DRAWS 60)
distscan_suite(batches cpu gather pipelined 3 DRAWS 120)
distscan_suite(runs cpu tree-callbacks seeded 6 DRAWS 44)
distscan_suite(cyclic cpu peer seeded 3 DRAWS 144)
distscan_suite(cyclic cpu gather seeded 2 DRAWS 84)
foreach(threads 1 5)
  distscan_suite(last_heads cpu mpi seeded 2 DRAWS 24 VARIANT t${threads}
    ENVIRONMENT DISTSCAN_TEST_THREADS=${threads})
  distscan_suite(batches cpu mpi pipelined 2 DRAWS 100 VARIANT t${threads}
    ENVIRONMENT DISTSCAN_TEST_THREADS=${threads})
endforeach()
foreach(ranks 2 6 9)
  distscan_suite(choices cpu mpi seeded ${ranks})
endforeach()
foreach(backend cpu cuda)
  distscan_suite(runs ${backend} mpi pipelined 3 DRAWS 66)
endforeach()
distscan_suite(batches cuda mpi pipelined 2 DRAWS 120)
distscan_suite(batches cuda mpi pipelined 2 DRAWS 30 UNDER ${sanitizer} memcheck VARIANT memcheck)
distscan_suite(generic cuda tree pipelined 3 DRAWS 48)
distscan_suite(last_heads cuda mpi seeded 2 DRAWS 12)
distscan_suite(shard_totals cuda mpi seeded 3 DRAWS 20)
distscan_suite(operand_order cuda tree-nccl fixup 5 DRAWS 16)
distscan_suite(runs cuda tree-nccl seeded 3 DRAWS 22)
distscan_suite(runs cuda nccl pipelined 3 DRAWS 11)
distscan_suite(graphs cuda tree-nccl seeded 3)
distscan_suite(cyclic cuda peer seeded 2 DRAWS 84)
distscan_suite(cyclic cuda peer seeded 5 DRAWS 24)
distscan_suite(cyclic cuda peer seeded 13 DRAWS 12)
distscan_suite(cyclic cuda mpi seeded 3 DRAWS 48)
foreach(fault late absent killed dying)
  distscan_test(peers.${fault} cuda COMMAND $<TARGET_FILE:peers> ${fault})
endforeach()

distscan_suite(rounds cpu mpi fixup 2 DRAWS 50)
if(NOT DISTSCAN_SANITIZE) # which would trace each of their many allocations
  distscan_suite(rounds cpu mpi seeded 1 DRAWS 400)
  distscan_suite(rounds cpu mpi fixup 3 DRAWS 200)
  distscan_suite(rounds cpu mpi seeded 8 DRAWS 40)
endif()
distscan_suite(rounds cuda mpi fixup 1 DRAWS 400)
distscan_suite(rounds cuda mpi fixup 3 DRAWS 60)
distscan_suite(rounds cuda nccl fixup 2 DRAWS 30)
distscan_suite(rounds cuda mpi seeded 2 DRAWS 20 UNDER ${sanitizer} memcheck VARIANT memcheck)

foreach(backend cpu cuda)
  distscan_suite(combinations ${backend} mpi seeded 1)
  distscan_suite(affine ${backend} mpi seeded 1 DRAWS 70)
  distscan_suite(affine ${backend} mpi seeded 3 DRAWS 70)
  distscan_suite(affine ${backend} mpi seeded 2 DRAWS 70 ${portable})
  distscan_suite(accuracy ${backend} mpi seeded 1)
  distscan_suite(accuracy ${backend} mpi seeded 1 ${portable})
  distscan_suite(overflow ${backend} mpi seeded 1 ${portable})
  distscan_suite(deferred ${backend} mpi seeded 1)
  distscan_suite(deferred ${backend} mpi seeded 3)
  distscan_suite(scratch ${backend} mpi seeded 2)
  distscan_suite(allocation ${backend} mpi seeded 3)
  distscan_suite(arguments ${backend} mpi seeded 3)
  distscan_suite(coeffs ${backend} mpi seeded 1)
  distscan_suite(coeffs ${backend} mpi seeded 3)
  distscan_suite(row_starts ${backend} mpi seeded 1 DRAWS 54)
  distscan_suite(float_modes ${backend} mpi seeded 3)
  distscan_suite(routes ${backend} mpi seeded 1)
  distscan_suite(routes ${backend} mpi seeded 1 ${portable})
  distscan_suite(routes ${backend} mpi seeded 2)
endforeach()
distscan_suite(large cuda mpi seeded 1 ${portable})
distscan_suite(affine cuda nccl seeded 2 DRAWS 14)
distscan_suite(deferred cuda nccl seeded 2)
distscan_suite(graphs cuda mpi seeded 1)
distscan_suite(graphs cuda nccl seeded 3)
distscan_suite(memory_kinds cuda mpi seeded 2)
distscan_suite(streams cuda mpi seeded 1)
distscan_suite(streams cuda mpi seeded 2)
distscan_suite(nccl_timeout cuda nccl seeded 2)
distscan_suite(graph_timeout cuda nccl seeded 2)
distscan_suite(certainty cuda mpi seeded 1)
distscan_suite(certainty cuda mpi seeded 1 ${portable})
distscan_suite(boxes cuda mpi seeded 1 DRAWS 192)
distscan_suite(boxes cuda mpi seeded 1 DRAWS 48 UNDER ${sanitizer} memcheck VARIANT memcheck)
distscan_suite(shared_gpu cuda mpi seeded 1)
distscan_suite(shared_gpu cuda mpi seeded 1 ${portable})
distscan_suite(gpu_occupancy cuda mpi seeded 1)
distscan_suite(gpu_occupancy cuda mpi seeded 1 ${portable})
set(memcheck UNDER ${sanitizer} memcheck DRAWS 40)
distscan_suite(affine cuda mpi seeded 2 ${memcheck} VARIANT memcheck)
distscan_suite(conformance cuda mpi fixup 2 ${memcheck} VARIANT memcheck)
distscan_suite(conformance cuda mpi seeded 2 ${memcheck} VARIANT memcheck.portable
  ENVIRONMENT DISTSCAN_KERNELS=portable)
distscan_suite(combinations cuda mpi fixup 2 ${memcheck} VARIANT memcheck)
distscan_suite(combinations cuda mpi seeded 2 ${memcheck} VARIANT memcheck.portable
  ENVIRONMENT DISTSCAN_KERNELS=portable)
set(racecheck UNDER ${sanitizer} racecheck DRAWS 13)
distscan_suite(small cuda mpi seeded 2 ${racecheck} VARIANT racecheck)
distscan_suite(small cuda mpi seeded 2 ${racecheck} VARIANT racecheck.portable
  ENVIRONMENT DISTSCAN_KERNELS=portable)
distscan_suite(arguments cpu mpi seeded 8)
distscan_suite(count_offsets cpu mpi seeded 3)
distscan_suite(binding cpu mpi seeded 1)
distscan_suite(cache cpu mpi seeded 1)
distscan_suite(cores cpu mpi seeded 1)
distscan_suite(numbers cpu mpi seeded 1)
distscan_suite(occupancy cpu mpi seeded 1)
if(have_cuda)
  distscan_suite(occupancy_oracle cpu mpi seeded 1)
else()
  distscan_test(occupancy_oracle cpu COMMAND sh -c "echo skipped: needs the CUDA toolkit && exit 77")
endif()
if(have_nvrtc)
  distscan_suite(compiler cpu mpi seeded 1 ENVIRONMENT DISTSCAN_CACHE=none)
  distscan_suite(user_source cuda mpi seeded 2)
else()
  distscan_test(compiler cpu COMMAND sh -c "echo skipped: needs NVRTC && exit 77")
endif()
distscan_suite(schedules cpu mpi seeded 1)
distscan_suite(verifier cpu mpi seeded 2)

# The host's side of the CUDA back end, on GPUs of each architecture that a mock runtime plays.
function(distscan_mocked_suite suite architecture exchange ranks)
  set(name mock.${suite}.sm_${architecture}.${exchange})
  distscan_program(${name} cpu ${ranks} distscan_mocked_tests ${suite} cuda ${exchange} seeded)
  set_property(TEST ${name} APPEND
    PROPERTY ENVIRONMENT DISTSCAN_MOCK_GPU=${architecture} DISTSCAN_REQUIRE_GPU=1 ${ARGN})
endfunction()

function(distscan_program name backend ranks program)
  distscan_test(${name} ${backend} COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks}
    ${MPIEXEC_PREFLAGS} $<TARGET_FILE:${program}> ${ARGN})
endfunction()

if(have_cuda)
  foreach(architecture 75 80 86 89 90 100 120)
    distscan_mocked_suite(fitting ${architecture} mpi 1)
    distscan_mocked_suite(routes ${architecture} mpi 1)
  endforeach()
  distscan_mocked_suite(new_thread 90 mpi 2)
  distscan_mocked_suite(one_rank 90 mpi 1)
  foreach(exchange mpi gather)
    distscan_mocked_suite(failed_launches 90 ${exchange} 2)
    distscan_mocked_suite(sharing 90 ${exchange} 3)
  endforeach()
else()
  distscan_test(mock cpu COMMAND sh -c "echo skipped: needs the CUDA toolkit && exit 77")
endif()
if(have_nvrtc)
  distscan_mocked_suite(user_source 90 mpi 2 DISTSCAN_MOCK_COMPILE=1)
endif()
if(have_cuda AND NOT have_nvrtc) # every kernel must have been built ahead
  foreach(architecture 80 90)
    distscan_program(built_ahead.sm_${architecture} cpu 1 distscan_mocked_tests fitting cuda mpi seeded)
    set_property(TEST built_ahead.sm_${architecture} APPEND PROPERTY ENVIRONMENT
      DISTSCAN_MOCK_GPU=${architecture} DISTSCAN_MOCK_COMPILE=1 DISTSCAN_REQUIRE_GPU=1)
  endforeach()
endif()

# The kernels themselves, in the emulator. More arguments are a tile and a chain.
set(emulated ${CMAKE_CURRENT_BINARY_DIR}/emulated)
function(distscan_emulate name architecture)
  set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT
    DISTSCAN_MOCK_GPU=${architecture} DISTSCAN_EMULATOR=${emulated} DISTSCAN_REQUIRE_GPU=1 ${ARGN})
  set_tests_properties(${name} PROPERTIES FIXTURES_REQUIRED emulator)
endfunction()

function(distscan_emulated_suite suite architecture strategy ranks draws)
  cmake_parse_arguments(PARSE_ARGV 5 suite "" "BY" "")
  string(JOIN . name emulated ${suite} sm_${architecture} ${suite_BY} ${strategy} n${ranks}
    ${suite_UNPARSED_ARGUMENTS})
  if(NOT suite_BY)
    set(suite_BY mpi)
  elseif(suite_BY MATCHES nccl)
    set(nccl DISTSCAN_MOCK_NCCL=$<TARGET_FILE:mock_nccl>)
  endif()
  distscan_program(${name} cpu ${ranks} distscan_mocked_tests ${suite} cuda ${suite_BY} ${strategy}
    ${draws} ${suite_UNPARSED_ARGUMENTS})
  distscan_emulate(${name} ${architecture} ${nccl})
endfunction()

if(have_cuda)
  distscan_test(emulated.start cpu COMMAND sh -c "rm -rf \"$0\" && mkdir \"$0\"" ${emulated})
  set_tests_properties(emulated.start PROPERTIES FIXTURES_SETUP emulator)
  distscan_emulated_suite(warp 90 seeded 1 10)
  distscan_emulated_suite(block 90 seeded 1 64)
  distscan_emulated_suite(look_back 90 seeded 1 14)
  distscan_emulated_suite(same_bits 90 seeded 2 3)
  distscan_emulated_suite(operand_order 90 seeded 2 16)
  distscan_emulated_suite(operand_order 75 fixup 2 8)
  distscan_emulated_suite(random 90 fixup 2 13)
  distscan_emulated_suite(random 80 seeded 1 7)
  distscan_emulated_suite(random 90 seeded 1 3 blelloch lookback)
  distscan_emulated_suite(random 90 seeded 1 2 hillis-steele three-phase)
  distscan_emulated_suite(affine 90 seeded 2 7)
  distscan_emulated_suite(batches 90 seeded 1 27)
  distscan_emulated_suite(batch_draws 80 seeded 2 9)
  distscan_emulated_suite(boxes 75 seeded 1 64)
  distscan_emulated_suite(boxes 90 seeded 1 16)
  distscan_emulated_suite(exact 90 seeded 1 6)
  distscan_emulated_suite(certainty 90 seeded 1 1)
  distscan_emulated_suite(exact 75 seeded 1 3)
  distscan_emulated_suite(runs 90 seeded 1 11)
  distscan_emulated_suite(row_starts 90 seeded 1 6)
  distscan_emulated_suite(generic 90 seeded 2 40)
  distscan_emulated_suite(generic 75 seeded 1 24)
  distscan_emulated_suite(operands 90 seeded 2 16)
  distscan_emulated_suite(operands 75 seeded 1 8)
  distscan_emulated_suite(compaction 90 seeded 2 8)
  distscan_emulated_suite(batch_draws 90 pipelined 2 18)
  distscan_emulated_suite(last_heads 90 seeded 2 4)
  if(have_nvrtc)
    distscan_emulated_suite(cyclic 90 seeded 3 18 BY peer)
    foreach(fault late absent killed)
      distscan_test(emulated.peers.${fault} cpu COMMAND $<TARGET_FILE:mocked_peers> ${fault})
      distscan_emulate(emulated.peers.${fault} 90)
    endforeach()
  endif()
  if(have_nccl)
    distscan_emulated_suite(operand_order 90 seeded 5 8 BY tree-nccl)
  endif()
else()
  distscan_test(emulated cpu COMMAND sh -c "echo skipped: needs the CUDA toolkit && exit 77")
endif()
if(have_nccl)
  foreach(exchange nccl nccl-callbacks)
    distscan_mocked_suite(failed_launches 90 ${exchange} 2
      DISTSCAN_MOCK_NCCL=$<TARGET_FILE:mock_nccl>)
  endforeach()
else()
  distscan_test(mock.nccl cpu COMMAND sh -c "echo skipped: needs the NCCL headers && exit 77")
endif()

distscan_program(shared_library cpu 3 shared_library)
distscan_program(collectives cpu 3 collectives)
distscan_test(without_mpi cpu COMMAND $<TARGET_FILE:without_mpi>)
foreach(language cpp fortran)
  if(NOT TARGET ${language})
    distscan_test(${language} cpu COMMAND sh -c "echo skipped: needs a compiler && exit 77")
    continue()
  endif()
  foreach(ranks 1 3)
    distscan_program(${language}.n${ranks} cpu ${ranks} ${language})
  endforeach()
endforeach()
foreach(case mpi_errors after_context after_mpi)
  distscan_program(lifetimes.${case} cpu 2 lifetimes ${case})
endforeach()
set_property(TEST lifetimes.after_mpi APPEND PROPERTY ENVIRONMENT
  LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/support/leaks_after_mpi.supp)

foreach(backend cpu cuda)
  distscan_program(compat.0.1.c.${backend} ${backend} 3 compat_0.1 ${backend})
endforeach()

foreach(parser npy text)
  add_executable(replay_${parser} fuzz/${parser}.c fuzz/replay.c)
  target_link_libraries(replay_${parser} PRIVATE distscan_app)
  file(GLOB inputs CONFIGURE_DEPENDS fuzz/${parser}/*)
  distscan_test(fuzz.${parser} cpu COMMAND $<TARGET_FILE:replay_${parser}> ${inputs})
endforeach()

# The command, as its users run it.
function(distscan_script name script backend)
  cmake_parse_arguments(PARSE_ARGV 3 script "" "UNDER" "ENVIRONMENT")
  distscan_test(${name} ${backend} ENVIRONMENT ${command_environment} ${script_ENVIRONMENT} COMMAND
    ${script_UNDER} ${CMAKE_CURRENT_SOURCE_DIR}/cli/run ${script}
    ${MPIEXEC_EXECUTABLE} $<TARGET_FILE:distscan> ${backend})
endfunction()

foreach(backend cpu cuda)
  foreach(script scans segments failures reports trace placement methods models streaming exact
      append parts netcdf resume generic exchanges)
    distscan_script(command.${script}.${backend} ${script} ${backend})
  endforeach()
  if(NOT DISTSCAN_SANITIZE) # a sanitized library loads only into sanitized programs
    distscan_script(install.${backend} install ${backend} ENVIRONMENT CMAKE=${CMAKE_COMMAND}
      BUILD=${PROJECT_BINARY_DIR} MPICC=${MPI_C_COMPILER}
      WERROR=${DISTSCAN_WERROR}
      MPIFORT=$<$<BOOL:${have_fortran}>:${MPI_Fortran_COMPILER}>
      NVCC=$<$<BOOL:${have_cuda}>:${CMAKE_CUDA_COMPILER}>)
    set_tests_properties(install.${backend} PROPERTIES TIMEOUT 1200) # it builds the project twice
  endif()
endforeach()
foreach(script compile formats tables hdf5 faults files limits)
  distscan_script(command.${script}.cpu ${script} cpu)
endforeach()

distscan_script(compat.0.1.command ../compat/0.1/test_command.py cpu)

if(have_python)
  foreach(backend cpu cuda)
    foreach(ranks 0 3)
      distscan_test(python.${backend}.n${ranks} ${backend}
        ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python DISTSCAN_DEVICE=${backend}
        COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/python/run ${MPIEXEC_EXECUTABLE} ${ranks})
    endforeach()
    distscan_test(python.${backend}.torchrun ${backend}
      ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python DISTSCAN_DEVICE=${backend}
      COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/python/run torchrun 3)
  endforeach()
  distscan_test(compat.0.1.python cpu
    ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python DISTSCAN_DEVICE=cpu
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/python/run ${MPIEXEC_EXECUTABLE} 3
    ${CMAKE_CURRENT_SOURCE_DIR}/compat/0.1/test_python.py)
endif()

distscan_script(slurm.scaling scaling cpu)
if(NOT DISTSCAN_SANITIZE) # LeakSanitizer would report on Slurm's and MPI's start-up
  foreach(launcher srun mpirun)
    distscan_script(slurm.${launcher} slurm cpu UNDER ${CMAKE_CURRENT_SOURCE_DIR}/cli/cluster
      ENVIRONMENT DISTSCAN_LAUNCHER=${launcher})
  endforeach()
endif()

# `-L quick` touches every family of kernels and each exchange, in under a minute.
set_property(TEST
  combinations.cuda.mpi.seeded.n1 batch_combinations.cuda.mpi.seeded.n1
  conformance.cuda.mpi.fixup.n2.portable conformance.cuda.mpi.fixup.n2.blelloch.three-phase
  conformance.cuda.mpi.seeded.n1.hillis-steele.lookback
  affine.cuda.nccl.seeded.n2 batch_combinations.cuda.nccl.seeded.n2 exact.cuda.nccl.seeded.n3
  exact.cuda.mpi.seeded.n2.portable overflow.cuda.mpi.fixup.n2 coeffs.cuda.mpi.seeded.n1
  graphs.cuda.mpi.seeded.n1 streams.cuda.nccl.seeded.n2 routes.cuda.mpi.seeded.n1
  shared_gpu.cuda.mpi.seeded.n1 certainty.cuda.mpi.seeded.n1 runs.cuda.mpi.seeded.n1
  boxes.cuda.mpi.seeded.n1 compat.0.1.c.cuda
  APPEND PROPERTY LABELS quick)

# Tests share the GPU, so those that fill its memory take turns, and those with a deadline run alone.
get_property(large_tests DIRECTORY PROPERTY TESTS)
list(FILTER large_tests INCLUDE REGEX "^large\\.")
set_tests_properties(${large_tests} PROPERTIES RESOURCE_LOCK gpu_memory)
set_tests_properties(nccl_timeout.cuda.nccl.seeded.n2 graph_timeout.cuda.nccl.seeded.n2
  PROPERTIES RUN_SERIAL ON)

# The longest go first, so that none runs alone at the end.
get_property(long_tests DIRECTORY PROPERTY TESTS)
list(FILTER long_tests INCLUDE REGEX "^(install|slurm|command|python|compiler|verifier)\\.")
set_tests_properties(${long_tests} PROPERTIES COST 60)
