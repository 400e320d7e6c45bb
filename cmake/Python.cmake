# The Python package's extension. Sets have_python.

set(have_python OFF)
if(DISTSCAN_PYTHON AND NOT DISTSCAN_SANITIZE)
  find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module)
  if(Python_FOUND)
    set(have_python ON)
  else()
    distscan_do_without(DISTSCAN_PYTHON "The headers of Python 3.10 were not found: no Python package")
  endif()
endif()
if(NOT have_python)
  return()
endif()

set(python_package ${PROJECT_BINARY_DIR}/python/distscan)
add_library(distscan_native MODULE
  python/native/adjoint.c python/native/module.c python/native/replay.c python/native/signature.c
  python/native/strings.c)
set_target_properties(distscan_native PROPERTIES ${hidden} OUTPUT_NAME _native PREFIX ""
  SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY ${python_package} INSTALL_RPATH $ORIGIN)
target_link_libraries(distscan_native PRIVATE distscan_core distscan_flags Python::Module m)

if(SKBUILD)
  # The loader then finds NVRTC and NCCL in NVIDIA's wheels, if they are installed beside this one.
  set_target_properties(distscan_core PROPERTIES INSTALL_RPATH
    "$ORIGIN/../nvidia/cu13/lib;$ORIGIN/../nvidia/cuda_nvrtc/lib;$ORIGIN/../nvidia/nccl/lib")
  install(TARGETS distscan_core distscan_native LIBRARY DESTINATION distscan)
  install(FILES include/distscan_functions.h DESTINATION distscan) # for the joins that it compiles
  return()
endif()

# The rest is linked into the build folder, as pip would install it.
file(GLOB modules CONFIGURE_DEPENDS python/distscan/*.py)
file(MAKE_DIRECTORY ${python_package})
foreach(file ${modules} ${PROJECT_BINARY_DIR}/libdistscan_core.so
    ${PROJECT_SOURCE_DIR}/include/distscan_functions.h)
  get_filename_component(name ${file} NAME)
  file(CREATE_LINK ${file} ${python_package}/${name} SYMBOLIC)
endforeach()
