find_package(MLIR REQUIRED CONFIG PATHS "${DOPPIO_LLVM_ROOT}/lib/cmake/mlir" NO_DEFAULT_PATH)
find_package(LLD REQUIRED CONFIG PATHS "${DOPPIO_LLVM_ROOT}/lib/cmake/lld" NO_DEFAULT_PATH)
find_package(Protobuf REQUIRED)
find_package(ZLIB REQUIRED)

add_library(doppio-mlir INTERFACE)
target_include_directories(doppio-mlir SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS})
target_link_libraries(doppio-mlir INTERFACE MLIR LLVM)
