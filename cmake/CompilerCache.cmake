# Compiles through ccache, such that checkouts in different folders share their results.

find_program(DOPPIO_CCACHE ccache)
if(DOPPIO_CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER
      bash "${CMAKE_CURRENT_LIST_DIR}/compile-cached.sh" "${CMAKE_SOURCE_DIR}" "${DOPPIO_CCACHE}")
  # CMake's own rule also names the header's source. Clang does not need that, and ccache would hash
  # its absolute path.
  set(CMAKE_CXX_COMPILE_OPTIONS_USE_PCH -Xclang -include-pch -Xclang <PCH_FILE>)
endif()
