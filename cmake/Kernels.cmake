# The GPU kernels: those that nvcc builds ahead, and the headers that NVRTC compiles the rest from.

# Adds the text of some of the project's files to a target. See Embed.cmake.
function(distscan_embed target prefix)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/generated/${prefix}s.c)
  list(JOIN ARGN , files)
  list(TRANSFORM ARGN REPLACE ".*=" "" OUTPUT_VARIABLE inputs)
  list(TRANSFORM inputs PREPEND ${PROJECT_SOURCE_DIR}/)
  add_custom_command(OUTPUT ${output} VERBATIM
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DFILES=${files} -DPREFIX=${prefix}
      -DOUTPUT=${output} -P ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
    DEPENDS ${inputs} ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
  target_sources(${target} PRIVATE ${output})
endfunction()

function(distscan_add_kernels target)
  set(parts 12) # which compile side by side
  if(have_nvrtc)
    set(parts 2)
    file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
      kernels/*.cuh kernels/operators/*.h)
    foreach(standard float math stdbool stddef stdint string)
      list(APPEND headers ${standard}.h=kernels/gpu/device/standard.cuh)
    endforeach()
    distscan_embed(${target} ds_header ${headers} distscan_types.h=include/distscan_types.h
      distscan_functions.h=include/distscan_functions.h
      base/bits.h base/half.h base/inline.h base/names.h kernels/affine.h kernels/method.h kernels/params.h
      kernels/gpu/exact.h kernels/gpu/geometry.h kernels/gpu/kernels.h
      kernels/textbook/schedules.h kernels/textbook/tiling.h)
  endif()
  math(EXPR last "${parts} - 1")
  foreach(part RANGE ${last})
    set(source ${CMAKE_CURRENT_BINARY_DIR}/generated/ahead_${part}.cu)
    file(CONFIGURE OUTPUT ${source} CONTENT [[
#define DS_PARTS @parts@
#define DS_PART @part@
#include "kernels/gpu/device/ahead.cuh"
]] @ONLY)
    target_sources(${target} PRIVATE ${source})
  endforeach()
endfunction()
