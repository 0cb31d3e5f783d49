# doppio-run is copied to other machines with a compiled library, so it too needs only glibc.
find_library(DOPPIO_STATIC_ZLIB libz.a REQUIRED)

add_library(doppio-npz STATIC
            npz/Array.cpp npz/AtomicFile.cpp npz/MappedFile.cpp npz/Npy.cpp npz/Npz.cpp npz/Utf8.cpp
            npz/ZipReader.cpp npz/ZipWriter.cpp)
target_include_directories(doppio-npz SYSTEM PRIVATE ${ZLIB_INCLUDE_DIRS})
target_link_libraries(doppio-npz PRIVATE "${DOPPIO_STATIC_ZLIB}")

add_executable(doppio-run
               Benchmark.cpp Command.cpp DataSet.cpp Elements.cpp Inputs.cpp Instance.cpp
               Interrupt.cpp Model.cpp Options.cpp ProgressBar.cpp Ranks.cpp Report.cpp Shuffle.cpp
               Training.cpp main.cpp)
target_link_libraries(doppio-run PRIVATE doppio-npz ${CMAKE_DL_LIBS})
target_link_options(doppio-run PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections)

find_package(MPI COMPONENTS C)
if(MPI_C_FOUND)
  add_library(doppio-run-mpi MODULE mpi/Plugin.c)
  target_link_libraries(doppio-run-mpi PRIVATE MPI::MPI_C)
  set_target_properties(doppio-run-mpi PROPERTIES
                        PREFIX "" LIBRARY_OUTPUT_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
  add_dependencies(doppio-run doppio-run-mpi)
endif()
