# What `cmake --install` and `cpack` deliver. An installed tree can be moved.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# They keep the paths to MPI and HDF5, which on a cluster are seldom in a system folder.
function(distscan_keep_paths target)
  foreach(library ${ARGN})
    get_filename_component(folder ${library} DIRECTORY)
    if(folder AND NOT folder IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
      set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH ${folder})
    endif()
  endforeach()
endfunction()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/distscan)
set(pc_folder ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
file(RELATIVE_PATH pc_to_prefix ${pc_folder} ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH pc_to_include ${pc_folder} ${CMAKE_INSTALL_FULL_INCLUDEDIR})

# A library, as distscan::`exported` for find_package and under its own name for pkg-config.
function(distscan_install_library target exported pc_cflags pc_libs)
  get_target_property(pc_name ${target} OUTPUT_NAME)
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${exported})
  install(TARGETS ${target} EXPORT ${pc_name}Targets
    INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT ${pc_name}Targets NAMESPACE distscan:: DESTINATION ${package_folder})
  configure_file(cmake/distscan.pc.in package/${pc_name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/package/${pc_name}.pc
    DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

distscan_install_library(distscan_core core -DDISTSCAN_NO_MPI "")
install(FILES include/distscan_core.h include/distscan_functions.h include/distscan_types.h
  include/distscan.hpp TYPE INCLUDE)
install(DIRECTORY docs/ TYPE DOC PATTERN *.in EXCLUDE)
install(DIRECTORY examples DESTINATION ${CMAKE_INSTALL_DATADIR}/distscan)
configure_file(cmake/distscanConfig.cmake.in package/distscanConfig.cmake @ONLY)
write_basic_package_version_file(package/distscanConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/package/distscanConfig.cmake
  ${PROJECT_BINARY_DIR}/package/distscanConfigVersion.cmake DESTINATION ${package_folder})

if(DISTSCAN_MPI)
  # MPI's own .pc file has no standard name, and may not exist.
  list(TRANSFORM MPI_C_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE mpi_cflags)
  list(JOIN mpi_cflags " " mpi_cflags)
  list(JOIN MPI_C_LIBRARIES " " mpi_libs)
  distscan_keep_paths(distscan_shared ${MPI_C_LIBRARIES})
  distscan_install_library(distscan_shared distscan "${mpi_cflags}" "${mpi_libs}")
  install(FILES include/distscan.h TYPE INCLUDE)

  if(have_fortran)
    # In a folder of its own: pkg-config drops -I/usr/include, where no compiler looks for modules.
    set(module_folder ${CMAKE_INSTALL_INCLUDEDIR}/distscan_fortran)
    install(FILES ${fortran_modules}/distscan.mod DESTINATION ${module_folder})
    target_include_directories(distscan_fortran INTERFACE $<INSTALL_INTERFACE:${module_folder}>)
    set_property(TARGET distscan_fortran APPEND PROPERTY INSTALL_RPATH $ORIGIN)
    distscan_keep_paths(distscan_fortran ${MPI_Fortran_LIBRARIES})
    distscan_install_library(distscan_fortran fortran "-I\${includedir}/distscan_fortran" "")
  endif()

  distscan_keep_paths(distscan ${MPI_C_LIBRARIES} ${ICONV_LIBRARY})
  if(have_hdf5)
    distscan_keep_paths(distscan ${HDF5_C_LIBRARIES})
  endif()
  if(have_netcdf)
    distscan_keep_paths(distscan ${NETCDF_LIBRARY})
  endif()
  if(have_zlib)
    distscan_keep_paths(distscan ${ZLIB_LIBRARIES})
  endif()
  install(TARGETS distscan)
  configure_file(docs/distscan.1.in distscan.1 @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/distscan.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(DIRECTORY slurm DESTINATION ${CMAKE_INSTALL_DATADIR}/distscan
    USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)
endif()

# ---- The source archive ----

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_VERBATIM_VARIABLES ON)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_SOURCE_GENERATOR TGZ)
  set(CPACK_SOURCE_PACKAGE_FILE_NAME distscan-${PROJECT_VERSION})
  # By name, so that no build folder or data that lies in the checkout goes with it.
  set(CPACK_SOURCE_INSTALLED_DIRECTORIES "")
  foreach(folder .ci app base bench cmake comm docs engine examples fortran include kernels python
      scripts slurm tests)
    list(APPEND CPACK_SOURCE_INSTALLED_DIRECTORIES ${PROJECT_SOURCE_DIR}/${folder} ${folder})
  endforeach()
  set(top_files .clang-format .clang-tidy .gitignore CMakeLists.txt CMakePresets.json README.md
    mypy.ini pyproject.toml ruff.toml)
  list(TRANSFORM top_files PREPEND ${PROJECT_SOURCE_DIR}/)
  file(CONFIGURE OUTPUT package/top_files.cmake @ONLY CONTENT [[
if(CPACK_PACKAGE_FILE_NAME STREQUAL CPACK_SOURCE_PACKAGE_FILE_NAME)
  set(top_files "@top_files@")
  file(COPY ${top_files} DESTINATION "${CMAKE_INSTALL_PREFIX}")
endif()
]])
  set(CPACK_INSTALL_SCRIPTS ${PROJECT_BINARY_DIR}/package/top_files.cmake)
  set(CPACK_SOURCE_IGNORE_FILES /__pycache__/)
  include(CPack)
endif()
