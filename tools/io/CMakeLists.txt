# Without LLVM, since doppio-run links it.
add_library(doppio-io STATIC AtomicFile.cpp ForeignHeader.cpp MappedFile.cpp Utf8.cpp)
