# doppio-run is copied to other machines with a compiled library, so it too needs only glibc.
find_library(DOPPIO_STATIC_ZLIB libz.a REQUIRED)

add_library(doppio-npz STATIC Array.cpp Npy.cpp Npz.cpp ZipReader.cpp ZipWriter.cpp)
target_include_directories(doppio-npz SYSTEM PRIVATE ${ZLIB_INCLUDE_DIRS})
target_link_libraries(doppio-npz PUBLIC doppio-io PRIVATE "${DOPPIO_STATIC_ZLIB}")
