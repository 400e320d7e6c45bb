cmake_minimum_required(VERSION 3.22)

# The version stands once, in the public header.
file(STRINGS include/distscan_types.h version_lines REGEX "^#define DISTSCAN_VERSION_")
string(REGEX MATCHALL "[0-9]+" version_parts "${version_lines}")
list(JOIN version_parts . version)
project(distscan VERSION ${version} DESCRIPTION "A distributed prefix scan" LANGUAGES C)

set(DISTSCAN_CUDA AUTO CACHE STRING "Build the CUDA back end: AUTO, ON or OFF")
set(DISTSCAN_NVRTC AUTO CACHE STRING "Compile most kernels on demand: AUTO, ON or OFF")
set(DISTSCAN_NCCL AUTO CACHE STRING "Build the NCCL exchange: AUTO, ON or OFF")
set(DISTSCAN_NVTX AUTO CACHE STRING "Mark the phases for profilers: AUTO, ON or OFF")
set(DISTSCAN_HDF5 AUTO CACHE STRING "Let the command read and write HDF5: AUTO, ON or OFF")
set(DISTSCAN_NETCDF AUTO CACHE STRING "Let the command read and write netCDF: AUTO, ON or OFF")
set(DISTSCAN_ZLIB AUTO CACHE STRING "Let the command read and write .gz files: AUTO, ON or OFF")
set(DISTSCAN_FORTRAN AUTO CACHE STRING "Build the Fortran module: AUTO, ON or OFF")
set(DISTSCAN_PYTHON AUTO CACHE STRING "Put the Python package in the build folder: AUTO, ON or OFF")
option(DISTSCAN_MPI "Build for MPI; without it there is only the core library" ON)
option(DISTSCAN_NATIVE "Build only for the GPUs of this machine, or for none" OFF)
option(DISTSCAN_WERROR "Treat compiler warnings as errors" OFF)
option(DISTSCAN_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(DISTSCAN_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
endif()

include(cmake/Dependencies.cmake)
include(cmake/Flags.cmake)
include(cmake/Kernels.cmake)

# ---- The core, compiled once for every form of the library. It sees no MPI. ----

set(engine_sources
  engine/agreement.c engine/arguments.c engine/associativity.c engine/buffers.c engine/carries.c
  engine/choice.c engine/closed_form.c engine/compact.c engine/context.c engine/cyclic.c
  engine/description.c engine/exchange.c engine/groups.c engine/layout.c engine/memory.c
  engine/messages.c engine/method.c engine/numbering.c engine/operands.c engine/options.c
  engine/outcome.c engine/params.c engine/partition.c engine/pass.c engine/peer_scan.c
  engine/pipelining.c engine/plan.c engine/planning.c engine/private.c engine/run.c engine/scan.c
  engine/settings.c engine/shard_totals.c engine/sized.c engine/stored_carry.c engine/user_code.c
  engine/workspace.c)
# GCC clears a struct with `rep stos`, whose slow start adds 0.2 us to a small scan.
include(CheckCCompilerFlag)
check_c_compiler_flag(-mstringop-strategy=libcall have_stringop_strategy)
if(have_stringop_strategy)
  set_source_files_properties(${engine_sources} PROPERTIES COMPILE_OPTIONS -mstringop-strategy=libcall)
endif()

add_library(distscan_objects OBJECT
  base/cores.c base/error.c base/escape.c base/names.c base/text.c
  kernels/carry_type.c kernels/operator.c
  kernels/cpu/affine.c kernels/cpu/backend.c kernels/cpu/dispatch.c kernels/cpu/driver.c
  kernels/cpu/exact.c kernels/cpu/finish.c kernels/cpu/fold.c kernels/cpu/fused.c
  kernels/cpu/generic.c kernels/cpu/heads.c kernels/cpu/lanes.c kernels/cpu/overflow.c
  kernels/cpu/pack.c kernels/cpu/select.c kernels/cpu/simd/isa.c kernels/cpu/strips.c
  kernels/cpu/team.c
  kernels/textbook/counts.c kernels/textbook/scheduled.c kernels/textbook/tally.c
  kernels/textbook/three_phase.c
  kernels/gpu/host/cache.c kernels/gpu/host/occupancy.c kernels/gpu/host/source.c
  kernels/gpu/host/tuning.c
  comm/agree.c comm/binding.c comm/callbacks.c comm/node.c comm/ranks.c comm/tree.c
  ${engine_sources})
set(hidden POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden)
set_target_properties(distscan_objects PROPERTIES ${hidden})
set_source_files_properties(base/cores.c base/text.c kernels/cpu/team.c kernels/gpu/host/cache.c
  PROPERTIES COMPILE_DEFINITIONS _GNU_SOURCE)
set(system_libraries Threads::Threads m)

include(cmake/Vectors.cmake)
if(have_cuda)
  distscan_add_kernels(distscan_objects)
  target_sources(distscan_objects PRIVATE
    kernels/gpu/host/backend.c kernels/gpu/host/boxes.c kernels/gpu/host/check.c
    kernels/gpu/host/choose.c kernels/gpu/host/code.c kernels/gpu/host/driver.c
    kernels/gpu/host/fit.c kernels/gpu/host/generic.c kernels/gpu/host/launch.c
    kernels/gpu/host/pieces.c kernels/gpu/host/ring.c kernels/gpu/host/spans.c comm/peers.c)
  # The static runtime opens the driver only when asked, so the build starts on a host without one.
  list(APPEND system_libraries CUDA::cudart_static ${CMAKE_DL_LIBS})
else()
  target_sources(distscan_objects PRIVATE kernels/gpu/host/absent.c comm/peers_absent.c)
endif()
if(have_nvrtc)
  target_sources(distscan_objects PRIVATE kernels/gpu/host/compiler.c)
  target_compile_definitions(distscan_objects PRIVATE DS_NVRTC_DIRECTORY="${nvrtc_directory}")
else()
  target_sources(distscan_objects PRIVATE kernels/gpu/host/compiler_absent.c)
endif()
if(have_nccl)
  target_sources(distscan_objects PRIVATE comm/nccl_link.c)
  target_include_directories(distscan_objects SYSTEM PRIVATE ${NCCL_INCLUDE_DIR})
  target_compile_definitions(distscan_objects PRIVATE DS_NCCL_DIRECTORY="${nccl_directory}")
  list(APPEND system_libraries ${CMAKE_DL_LIBS})
else()
  target_sources(distscan_objects PRIVATE comm/nccl_absent.c)
endif()
if(have_nvtx)
  target_sources(distscan_objects PRIVATE base/nvtx.c)
  target_include_directories(distscan_objects SYSTEM PRIVATE ${NVTX_INCLUDE_DIR})
  list(APPEND system_libraries ${CMAKE_DL_LIBS})
else()
  target_sources(distscan_objects PRIVATE base/nvtx_absent.c)
endif()
target_link_libraries(distscan_objects PRIVATE distscan_flags ${system_libraries})

function(distscan_library target kind name)
  add_library(${target} ${kind} $<TARGET_OBJECTS:distscan_objects> ${vector_objects} ${ARGN})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name})
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${target} PRIVATE distscan_flags ${system_libraries})
  if(kind STREQUAL SHARED)
    set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
    target_link_options(${target} PRIVATE LINKER:--version-script=${exports})
    set_target_properties(${target} PROPERTIES LINK_DEPENDS ${exports})
    if(NOT SKBUILD) # a wheel cannot hold the links between versions
      set_target_properties(${target} PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
    endif()
  endif()
endfunction()

distscan_library(distscan_core SHARED distscan_core)
add_library(distscan::core ALIAS distscan_core)
target_compile_definitions(distscan_core INTERFACE DISTSCAN_NO_MPI) # for distscan.hpp
include(cmake/Python.cmake)
if(SKBUILD)
  return()
endif()
if(NOT DISTSCAN_MPI)
  include(cmake/Install.cmake)
  return()
endif()

# ---- The same with MPI ----

add_library(distscan_mpi_objects OBJECT
  comm/mpi/calls.c comm/mpi/offsets.c comm/mpi/records.c comm/mpi/transport.c engine/mpi/context.c)
set_target_properties(distscan_mpi_objects PROPERTIES ${hidden})
target_link_libraries(distscan_mpi_objects PRIVATE distscan_flags MPI::MPI_C)

distscan_library(distscan_static STATIC distscan $<TARGET_OBJECTS:distscan_mpi_objects>)
distscan_library(distscan_shared SHARED distscan $<TARGET_OBJECTS:distscan_mpi_objects>)
add_library(distscan::distscan ALIAS distscan_shared)
foreach(library distscan_static distscan_shared)
  target_link_libraries(${library} PUBLIC MPI::MPI_C)
  # Read as C++, mpi.h would bring in the old C++ bindings, whose library MPI::MPI_C lacks.
  target_compile_definitions(${library} INTERFACE
    "$<$<NOT:$<TARGET_EXISTS:MPI::MPI_CXX>>:OMPI_SKIP_MPICXX;MPICH_SKIP_MPICXX>")
endforeach()

include(cmake/Fortran.cmake)

# ---- The command. All but main is a library, so that tests can reach its parts. ----

add_library(distscan_app STATIC
  app/common/generate.c app/common/json.c app/common/number.c app/common/progress.c
  app/common/say.c app/common/parts.c app/common/shortest.c app/common/threads.c
  app/files/access.c app/files/binary.c app/files/cleanup.c app/files/path.c app/files/spool.c
  app/files/stamp.c app/files/target.c app/files/turn.c
  app/formats/boxes.c app/formats/chunks.c app/formats/decode.c app/formats/foreign.c
  app/formats/format.c app/formats/formats.c app/formats/joined.c app/formats/npy.c
  app/formats/output.c app/formats/packed.c app/formats/raw.c
  app/formats/text/contents.c app/formats/text/dictionary.c app/formats/text/echo.c
  app/formats/text/groups.c app/formats/text/lines.c app/formats/text/notation.c
  app/formats/text/records.c app/formats/text/rows.c app/formats/text/sample.c
  app/formats/text/table.c app/formats/text/text.c app/formats/text/values.c
  app/options/arguments.c app/options/options.c
  app/verify/generic.c app/verify/long_sum.c app/verify/match.c app/verify/verify.c app/verify/verify_rows.c
  app/report/placement.c app/report/report.c app/report/report_log.c app/report/report_table.c
  app/report/report_trace.c
  app/stream/axis.c app/stream/describe.c app/stream/grouping.c app/stream/inputs.c
  app/stream/memory.c app/stream/operands.c app/stream/passes.c app/stream/results.c
  app/stream/resume.c app/stream/rounds.c app/stream/scan.c app/stream/sink.c app/stream/slot.c
  app/stream/source.c app/stream/stream.c app/stream/targets.c
  app/bench/alone.c app/bench/bench.c app/bench/inputs.c app/bench/measure.c app/bench/occupancy.c
  app/bench/own_code.c app/bench/own_kernels.c app/bench/ranks.c app/bench/shares.c
  app/bench/suite.c app/bench/thread_ranks.c app/bench/tiles.c app/bench/tune.c
  app/cli/compile.c app/cli/help.c app/cli/info.c app/cli/launch.c)
if(have_hdf5)
  target_sources(distscan_app PRIVATE
    app/formats/hdf5/h5_library.c app/formats/hdf5/h5_read.c app/formats/hdf5/h5_sources.c
    app/formats/hdf5/h5_write.c)
  target_link_libraries(distscan_app PRIVATE HDF5::HDF5)
else()
  target_sources(distscan_app PRIVATE app/formats/hdf5/h5_absent.c)
endif()
if(have_netcdf)
  target_sources(distscan_app PRIVATE
    app/formats/netcdf/cdf_classic.c app/formats/netcdf/cdf_labels.c
    app/formats/netcdf/cdf_library.c app/formats/netcdf/cdf_read.c app/formats/netcdf/cdf_write.c
    app/formats/netcdf/times.c)
  target_include_directories(distscan_app SYSTEM PRIVATE ${NETCDF_INCLUDE_DIR})
  target_link_libraries(distscan_app PRIVATE ${NETCDF_LIBRARY} ${CMAKE_DL_LIBS})
else()
  target_sources(distscan_app PRIVATE app/formats/netcdf/cdf_absent.c)
endif()
if(have_zlib)
  target_sources(distscan_app PRIVATE app/files/gzip.c)
  target_link_libraries(distscan_app PRIVATE ZLIB::ZLIB)
else()
  target_sources(distscan_app PRIVATE app/files/gzip_absent.c)
endif()
if(have_cuda)
  # A target of its own, so that Make compiles CUB beside the library and not after it.
  add_library(distscan_peers OBJECT app/bench/peer_cub.cu app/bench/peer_cub_functions.cu
    app/bench/add_rate.cu)
  target_link_libraries(distscan_peers PRIVATE distscan_flags)
  target_sources(distscan_app PRIVATE $<TARGET_OBJECTS:distscan_peers>)
else()
  target_sources(distscan_app PRIVATE app/bench/cuda_absent.c)
endif()
set_source_files_properties(app/cli/info.c PROPERTIES
  COMPILE_DEFINITIONS DS_CUDA_BUILD="${cuda_build}")
target_link_libraries(distscan_app PUBLIC distscan_static distscan_flags Threads::Threads
  ${ICONV_LIBRARY})

add_executable(distscan app/cli/main.c)
target_link_libraries(distscan PRIVATE distscan_app)

include(cmake/Install.cmake)

if(DISTSCAN_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
