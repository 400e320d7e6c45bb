# A project of its own, which uses an installed distscan as yours would:
#   cmake -S examples -B build-examples -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build-examples
cmake_minimum_required(VERSION 3.22)
project(distscan_examples LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 17)

find_package(distscan 0.2 REQUIRED OPTIONAL_COMPONENTS fortran)

set(sources csr_offsets.c compact.c matrices.c sequences.c balance.cpp brackets.cpp)
include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  enable_language(CUDA)
  list(APPEND sources device_stream.cu)
endif()

foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE distscan::distscan)
endforeach()

find_package(Threads REQUIRED)
add_executable(threads threads.c)
target_link_libraries(threads PRIVATE distscan::core Threads::Threads)

if(TARGET distscan::fortran)
  add_executable(particles particles.f90)
  target_link_libraries(particles PRIVATE distscan::fortran)
endif()
