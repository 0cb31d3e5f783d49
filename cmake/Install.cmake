# `cmake --install`, and the Debian packages that `cpack` makes of it. A wheel has the programs
# inside its package (tools/python), and takes from here what C and CMake need.

include(CMakePackageConfigHelpers)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME doppio)

set(root "")
if(SKBUILD)
  set(root "${SKBUILD_DATA_DIR}/")
endif()
install(DIRECTORY runtime/include/ DESTINATION "${root}include")
write_basic_package_version_file(doppioConfigVersion.cmake
                                 COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(FILES cmake/doppioConfig.cmake "${PROJECT_BINARY_DIR}/doppioConfigVersion.cmake"
        DESTINATION "${root}share/cmake/doppio")
if(SKBUILD)
  return()
endif()

if(NOT DOPPIO_STATIC)
  set_target_properties(doppio doppio-opt PROPERTIES INSTALL_RPATH "${LLVM_LIBRARY_DIR}")
endif()
install(TARGETS doppio doppio-opt DESTINATION bin)

# doppio-run looks for its plug-in beside itself, and a plug-in does not belong in bin/.
install(TARGETS doppio-run DESTINATION lib/doppio)
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/links")
file(CREATE_LINK ../lib/doppio/doppio-run "${PROJECT_BINARY_DIR}/links/doppio-run" SYMBOLIC)
install(DIRECTORY "${PROJECT_BINARY_DIR}/links/" DESTINATION bin)
if(TARGET doppio-run-mpi)
  set_target_properties(doppio-run-mpi PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS doppio-run-mpi DESTINATION lib/doppio COMPONENT mpi)
endif()

install(FILES README.md DESTINATION share/doc/doppio)
install(DIRECTORY docs examples DESTINATION share/doc/doppio PATTERN __pycache__ EXCLUDE)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The doppio project" CACHE STRING "The Debian packages' maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Ahead-of-time compiler for neural nets")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_DOPPIO_PACKAGE_NAME doppio)
if(NOT DOPPIO_STATIC)
  # dpkg-shlibdeps misses this one, since it finds the library through a link of the -dev package.
  set(CPACK_DEBIAN_DOPPIO_PACKAGE_DEPENDS libllvm22)
endif()
set(CPACK_DEBIAN_DOPPIO_PACKAGE_RECOMMENDS graphviz)
set(CPACK_DEBIAN_DOPPIO_PACKAGE_SUGGESTS "cmake, doppio-mpi")
set(CPACK_DEBIAN_DOPPIO_DESCRIPTION
    "Compiles an ONNX or Caffe2 model into one native library that runs it, and can train it.")
set(CPACK_DEBIAN_MPI_PACKAGE_DEPENDS "doppio (= ${PROJECT_VERSION})")
set(CPACK_DEBIAN_MPI_DESCRIPTION "Lets doppio-run train under mpirun.")
include(CPack)
