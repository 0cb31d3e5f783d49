# The package's extension. It lies beside the programs, in a build as in a wheel.

if(NOT SKBUILD AND NOT Python_EXECUTABLE AND EXISTS "${PROJECT_SOURCE_DIR}/.venv/bin/python")
  set(Python_EXECUTABLE "${PROJECT_SOURCE_DIR}/.venv/bin/python")
endif()
# A change of the requirements can bring another nanobind.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
             "${PROJECT_SOURCE_DIR}/requirements/test.txt")

find_package(Python 3.11 QUIET COMPONENTS Interpreter Development.Module)
if(Python_FOUND)
  execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
                  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_package(nanobind QUIET CONFIG)
endif()
if(NOT nanobind_FOUND)
  if(SKBUILD)
    message(FATAL_ERROR "The package needs Python's headers (Debian's python3-dev) and nanobind.")
  endif()
  message(STATUS "Building without the Python package: it needs Python's headers and nanobind")
  return()
endif()

# A sanitizer's runtime cannot be loaded into an interpreter that started without it.
if(DOPPIO_SANITIZE)
  add_compile_options(-fno-sanitize=all)
  add_link_options(-fno-sanitize=all)
endif()

nanobind_add_module(doppio-python NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN doppio
                    native/Arrays.cpp native/CustomOperators.cpp
                    native/Gpu.cpp native/Instance.cpp native/Library.cpp
                    native/Module.cpp ../doppio-run/Model.cpp ../doppio-run/Suggestion.cpp
                    ../io/AtomicFile.cpp ../io/ForeignHeader.cpp ../io/MappedFile.cpp)
target_link_libraries(doppio-python PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(doppio-python PROPERTIES
                      OUTPUT_NAME _native
                      LIBRARY_OUTPUT_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")

if(DOPPIO_STATIC)
  target_link_options(doppio-python PRIVATE
                      -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL)
endif()

if(SKBUILD)
  install(TARGETS doppio doppio-python doppio-run DESTINATION doppio/_bin)
  if(TARGET doppio-run-mpi)
    install(TARGETS doppio-run-mpi DESTINATION doppio/_bin)
  endif()
  # The notices of what is linked in.
  foreach(package libllvm22 libprotobuf-dev libzstd-dev zlib1g-dev)
    file(REAL_PATH "/usr/share/doc/${package}/copyright" notice)
    install(FILES "${notice}" DESTINATION "${SKBUILD_METADATA_DIR}/licenses" RENAME "${package}.txt"
            OPTIONAL)
  endforeach()
endif()
