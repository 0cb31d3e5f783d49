# Defaults that must be set before project(): the compilers, the build type and the compiler cache.

set(DOPPIO_LLVM_ROOT "/usr/lib/llvm-22" CACHE PATH "Where LLVM, MLIR, Clang and LLD 22 are installed")
if(NOT EXISTS "${DOPPIO_LLVM_ROOT}/bin/clang")
  message(FATAL_ERROR "Clang 22 is not in ${DOPPIO_LLVM_ROOT}. Run scripts/setup, or set DOPPIO_LLVM_ROOT.")
endif()

set(CMAKE_C_COMPILER "${DOPPIO_LLVM_ROOT}/bin/clang" CACHE FILEPATH "")
set(CMAKE_CXX_COMPILER "${DOPPIO_LLVM_ROOT}/bin/clang++" CACHE FILEPATH "")
set(CMAKE_BUILD_TYPE Release CACHE STRING "")
# Assertions stay on: LLVM's own build has none, so those in its headers and ours are all there is.
set(CMAKE_CXX_FLAGS_RELEASE "-O2" CACHE STRING "")
set(CMAKE_C_FLAGS_RELEASE "-O2" CACHE STRING "")

# This one overrides a rule that project() sets, so it runs as the last step of project().
set(CMAKE_PROJECT_doppio_INCLUDE "${CMAKE_CURRENT_LIST_DIR}/CompilerCache.cmake")
