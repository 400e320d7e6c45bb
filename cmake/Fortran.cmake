# Module distscan, if there is a Fortran compiler and MPI has mpi_f08 for it. Sets have_fortran.

set(have_fortran OFF)
if(NOT DISTSCAN_FORTRAN OR SKBUILD)
  return()
endif()

include(CheckLanguage)
check_language(Fortran)
if(CMAKE_Fortran_COMPILER)
  enable_language(Fortran)
  # Each compiler lays out its descriptors in its own way.
  get_filename_component(compiler_folder ${CMAKE_Fortran_COMPILER} DIRECTORY)
  find_file(DISTSCAN_FORTRAN_BINDING ISO_Fortran_binding.h NO_DEFAULT_PATH
    PATHS ${CMAKE_Fortran_IMPLICIT_LINK_DIRECTORIES} ${CMAKE_Fortran_IMPLICIT_INCLUDE_DIRECTORIES}
      ${compiler_folder}/..
    PATH_SUFFIXES include include/flang)
  get_filename_component(mpi_folder "${MPI_C_COMPILER}" DIRECTORY)
  find_program(MPI_Fortran_COMPILER mpifort PATHS ${mpi_folder} NO_DEFAULT_PATH)
  find_package(MPI QUIET COMPONENTS Fortran)
endif()
if(NOT DISTSCAN_FORTRAN_BINDING OR NOT MPI_Fortran_HAVE_F08_MODULE)
  distscan_do_without(DISTSCAN_FORTRAN
    "a Fortran 2018 compiler and its mpi_f08 were not both found: no Fortran module")
  return()
endif()
set(have_fortran ON)
message(STATUS "distscan: Fortran ${CMAKE_Fortran_COMPILER_ID} ${CMAKE_Fortran_COMPILER_VERSION}")

# A copy, since the headers beside it may not suit the C compiler.
configure_file(${DISTSCAN_FORTRAN_BINDING} fortran/binding/ISO_Fortran_binding.h COPYONLY)
set(fortran_modules ${PROJECT_BINARY_DIR}/fortran/modules)
add_library(distscan_fortran SHARED
  fortran/arrays.c fortran/calls.c fortran/distscan.f90 fortran/scan.c)
add_library(distscan::fortran ALIAS distscan_fortran)
set_target_properties(distscan_fortran PROPERTIES ${hidden} OUTPUT_NAME distscan_fortran
  Fortran_MODULE_DIRECTORY ${fortran_modules} VERSION ${PROJECT_VERSION} SOVERSION 0)
target_include_directories(distscan_fortran SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/fortran/binding)
target_include_directories(distscan_fortran INTERFACE $<BUILD_INTERFACE:${fortran_modules}>)
target_link_libraries(distscan_fortran PRIVATE distscan_shared distscan_flags PUBLIC MPI::MPI_Fortran)
