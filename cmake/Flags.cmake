# distscan_flags: how every file of the project is compiled. Users of the library get none of it.

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_CUDA_STANDARD_REQUIRED ON)

set(c_flags -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wformat=2 -Wundef -Wvla
  -Wstrict-prototypes -Wmissing-prototypes)
# Scalar and vector loops must round alike, and an exact sum counts on every rounding.
list(APPEND c_flags -ffp-contract=off)
set(cxx_flags -Wall -Wextra -Wpedantic -Wshadow -Wconversion)
set(gfortran_flags -std=f2018 -Wall -Wextra -Wno-compare-reals -Wimplicit-interface)
set(cuda_flags -Xcompiler=-Wall,-Wextra)
if(DISTSCAN_WERROR)
  foreach(flags c_flags cxx_flags gfortran_flags)
    list(APPEND ${flags} -Werror)
  endforeach()
  list(APPEND cuda_flags -Werror=all-warnings -Xcompiler=-Werror)
endif()

add_library(distscan_flags INTERFACE)
if(DISTSCAN_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  list(APPEND c_flags ${sanitizers} -fno-omit-frame-pointer)
  target_link_options(distscan_flags INTERFACE ${sanitizers})
endif()
target_compile_options(distscan_flags INTERFACE
  "$<$<COMPILE_LANGUAGE:C>:${c_flags}>" "$<$<COMPILE_LANGUAGE:CUDA>:${cuda_flags}>"
  "$<$<COMPILE_LANGUAGE:CXX>:${cxx_flags}>"
  "$<$<COMPILE_LANG_AND_ID:Fortran,GNU>:${gfortran_flags}>")
target_include_directories(distscan_flags INTERFACE ${PROJECT_SOURCE_DIR})
target_include_directories(distscan_flags INTERFACE ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(distscan_flags INTERFACE _DEFAULT_SOURCE _FILE_OFFSET_BITS=64
  DS_HAVE_CUDA=$<BOOL:${have_cuda}>
  DS_HAVE_NVRTC=$<BOOL:${have_nvrtc}>)
