set(run_link_options -static-libstdc++ -static-libgcc LINKER:--gc-sections)

# Loads and calls a compiled library.
add_library(doppio-loader STATIC
            Elements.cpp Inputs.cpp Instance.cpp Model.cpp Ranks.cpp Suggestion.cpp)
target_link_libraries(doppio-loader PUBLIC doppio-npz PRIVATE ${CMAKE_DL_LIBS})

add_executable(doppio-run
               Benchmark.cpp Command.cpp DataSet.cpp Interrupt.cpp Options.cpp Profile.cpp
               Profiler.cpp ProgressBar.cpp Report.cpp Shuffle.cpp Text.cpp Training.cpp main.cpp)
target_link_libraries(doppio-run PRIVATE doppio-loader)
target_link_options(doppio-run PRIVATE ${run_link_options})

# aarch64/doppio-run, if scripts/setup has fetched its libraries. The tests run it under qemu-user.
file(GLOB cross_zlib CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/.venv/arm64/usr/lib/*/libz.a")
file(GLOB cross_libstdcxx CONFIGURE_DEPENDS "/usr/lib/gcc-cross/aarch64-linux-gnu/*/libstdc++.a")
if(cross_zlib AND cross_libstdcxx AND NOT DOPPIO_SANITIZE)
  add_executable(doppio-run-aarch64)
  foreach(part doppio-run doppio-loader doppio-npz doppio-io)
    get_target_property(folder ${part} SOURCE_DIR)
    get_target_property(sources ${part} SOURCES)
    list(TRANSFORM sources PREPEND "${folder}/")
    target_sources(doppio-run-aarch64 PRIVATE ${sources})
  endforeach()
  target_compile_options(doppio-run-aarch64 PRIVATE --target=aarch64-linux-gnu)
  target_link_options(doppio-run-aarch64 PRIVATE --target=aarch64-linux-gnu ${run_link_options})
  target_link_libraries(doppio-run-aarch64 PRIVATE "${cross_zlib}")
  set_target_properties(doppio-run-aarch64 PROPERTIES
                        OUTPUT_NAME doppio-run EXPORT_COMPILE_COMMANDS OFF
                        RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/aarch64")
  # For tools that look for both programs in one folder.
  file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/aarch64")
  file(CREATE_LINK ../bin/doppio "${PROJECT_BINARY_DIR}/aarch64/doppio" SYMBOLIC)
endif()

find_package(MPI COMPONENTS C)
if(MPI_C_FOUND)
  add_library(doppio-run-mpi MODULE mpi/Plugin.c)
  target_link_libraries(doppio-run-mpi PRIVATE MPI::MPI_C)
  set_target_properties(doppio-run-mpi PROPERTIES
                        PREFIX "" LIBRARY_OUTPUT_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
  add_dependencies(doppio-run doppio-run-mpi)
endif()
