# Options and functions that all folders share.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

add_compile_options(-Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers
                    "SHELL:-Xclang -fno-pch-timestamp")
# Clang reports a deprecated call that libstdc++ 12 makes inside std::stable_sort.
add_compile_options(-Wno-deprecated-declarations)
add_link_options(-fuse-ld=lld)

# Includes are spelled from the root: "ir/Size.h". Generated headers count as system headers.
include_directories("${PROJECT_SOURCE_DIR}")
include_directories(SYSTEM "${PROJECT_BINARY_DIR}")

option(DOPPIO_SANITIZE "Build the compiler with AddressSanitizer and UBSan" OFF)
option(DOPPIO_FUZZ "Build test/fuzz with libFuzzer and those sanitizers, as scripts/fuzz does" OFF)
if(DOPPIO_FUZZ)
  set(DOPPIO_SANITIZE ON)
  set(uninstrumented "${PROJECT_SOURCE_DIR}/test/fuzz/uninstrumented.txt")
  add_compile_options(-O1 -D_GLIBCXX_ASSERTIONS -fsanitize=fuzzer-no-link
                      "-fsanitize-ignorelist=${uninstrumented}"
                      "-fsanitize-coverage-ignorelist=${uninstrumented}")
endif()
if(DOPPIO_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all
                      -gline-tables-only)
  add_link_options(-fsanitize=address,undefined)
endif()

# doppio_tablegen(TARGET FILE.td OUTPUT FLAGS [OUTPUT FLAGS]...) runs mlir-tblgen once for each pair.
function(doppio_tablegen target source)
  set(outputs)
  while(ARGN)
    list(POP_FRONT ARGN output flags)
    separate_arguments(flags)
    set(output "${CMAKE_CURRENT_BINARY_DIR}/${output}")
    add_custom_command(
      OUTPUT "${output}"
      COMMAND "${LLVM_TOOLS_BINARY_DIR}/mlir-tblgen" ${flags} "${CMAKE_CURRENT_SOURCE_DIR}/${source}"
              -I "${PROJECT_SOURCE_DIR}" -I "${LLVM_INCLUDE_DIR}" --write-if-changed
              -o "${output}" -d "${output}.d"
      DEPENDS "${source}"
      DEPFILE "${output}.d"
      VERBATIM)
    list(APPEND outputs "${output}")
  endwhile()
  add_custom_target(${target} DEPENDS ${outputs})
endfunction()

# doppio_protobuf(NAME SCHEMA [FLAGS flag...] [OUTPUTS file...] [DEPENDS file...]) is a library of the
# messages in SCHEMA.proto. The flags are protoc's, and may give it further outputs.
function(doppio_protobuf name schema)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "FLAGS;OUTPUTS;DEPENDS")
  add_custom_command(
    OUTPUT ${schema}.pb.cc ${schema}.pb.h ${arg_OUTPUTS}
    COMMAND protobuf::protoc -I "${PROJECT_SOURCE_DIR}" --cpp_out "${PROJECT_BINARY_DIR}" ${arg_FLAGS}
            "${CMAKE_CURRENT_SOURCE_DIR}/${schema}.proto"
    DEPENDS ${schema}.proto ${arg_DEPENDS}
    VERBATIM)
  add_library(${name} STATIC ${schema}.pb.cc)
  target_link_libraries(${name} PUBLIC protobuf::libprotobuf)
endfunction()

# doppio_library(NAME SOURCES...) is a part of the compiler that builds on the net dialect.
function(doppio_library name)
  add_library(${name} STATIC ${ARGN})
  target_link_libraries(${name} PUBLIC doppio-ir)
  target_precompile_headers(${name} REUSE_FROM doppio-ir)
endfunction()
