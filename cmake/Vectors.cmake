# The CPU's vector code, once for each instruction set of this architecture. No other file is
# compiled for one, so the library starts on any processor. Sets vector_objects.

set(vector_objects "")
function(distscan_add_isa name vector_bytes)
  add_library(distscan_${name} OBJECT
    kernels/cpu/simd/arrays.c kernels/cpu/simd/exact.c kernels/cpu/simd/loops.c)
  set_target_properties(distscan_${name} PROPERTIES ${hidden})
  target_link_libraries(distscan_${name} PRIVATE distscan_flags)
  target_compile_definitions(distscan_${name} PRIVATE DS_ISA=${name} DS_VECTOR_BYTES=${vector_bytes})
  # A call masks all traps, so a lane may work out what its branch would have skipped.
  target_compile_options(distscan_${name} PRIVATE -fopenmp-simd -fno-trapping-math ${ARGN}
    ${optimised} $<$<C_COMPILER_ID:GNU>:-fno-unswitch-loops>)
  set(vector_objects ${vector_objects} $<TARGET_OBJECTS:distscan_${name}> PARENT_SCOPE)
endfunction()

# These loops are small only once their constants are folded. Unoptimised, with full debugging
# information or with every sanitizer's checks, they take minutes to compile.
set(optimised "$<$<NOT:$<CONFIG:Release>>:-O2>" "$<$<CONFIG:Debug,RelWithDebInfo>:-g1>")
if(DISTSCAN_SANITIZE)
  set_source_files_properties(kernels/cpu/simd/loops.c PROPERTIES
    COMPILE_OPTIONS "-fno-sanitize=undefined;-fno-sanitize-address-use-after-scope")
endif()

distscan_add_isa(portable 16)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  distscan_add_isa(avx2 32 -mavx2 -mf16c -mfma)
  distscan_add_isa(avx512 64 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mprefer-vector-width=512)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  distscan_add_isa(neon 16 -DDS_NEON)
endif()
