# Each target is the program fuzz-NAME in this folder of the build. With DOPPIO_FUZZ it is a fuzzer,
# and otherwise it replays files.

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

set(schemas "${CMAKE_CURRENT_BINARY_DIR}/Case.schemas")
doppio_protobuf(doppio-fuzz-cases Case
  FLAGS --include_imports --descriptor_set_out "${schemas}"
  OUTPUTS "${schemas}"
  DEPENDS "${PROJECT_SOURCE_DIR}/frontend/caffe2/Wire.proto"
          "${PROJECT_SOURCE_DIR}/frontend/onnx/Model.proto")
target_link_libraries(doppio-fuzz-cases PUBLIC doppio-caffe2-wire doppio-onnx-wire)

doppio_library(doppio-fuzz-request Request.cpp)
target_link_libraries(doppio-fuzz-request PUBLIC doppio-fuzz-cases PRIVATE doppio-frontend)

add_library(doppio-fuzz-target OBJECT Target.cpp)
# A build compiles only those of these three that it links, and clang-tidy checks all.
add_library(doppio-fuzz-replay OBJECT EXCLUDE_FROM_ALL Replay.cpp)
add_library(doppio-fuzz-libfuzzer OBJECT EXCLUDE_FROM_ALL LibFuzzer.cpp)
add_library(doppio-fuzz-mutator OBJECT EXCLUDE_FROM_ALL Mutator.cpp Tree.cpp)
target_link_options(doppio-fuzz-libfuzzer INTERFACE -fsanitize=fuzzer)
target_link_libraries(doppio-fuzz-mutator PUBLIC protobuf::libprotobuf)
target_compile_definitions(doppio-fuzz-mutator PRIVATE "DOPPIO_CASE_SCHEMAS=\"${schemas}\"")
target_compile_options(doppio-fuzz-mutator PRIVATE -O2 -fno-sanitize=all)

get_directory_property(shared DIRECTORY ../../runtime DEFINITION runtime_sources)
get_directory_property(cpu DIRECTORY ../../runtime DEFINITION runtime_cpu_sources)
set(runtime ${shared} ${cpu})
list(REMOVE_ITEM runtime shared_object.c)
list(TRANSFORM runtime PREPEND "${PROJECT_SOURCE_DIR}/runtime/")
add_library(doppio-fuzz-runtime OBJECT ${runtime})
set_target_properties(doppio-fuzz-runtime PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_compile_definitions(doppio-fuzz-runtime PUBLIC _GNU_SOURCE)
add_library(doppio-fuzz-state STATIC targets/state.c)
target_link_libraries(doppio-fuzz-state PRIVATE doppio-fuzz-runtime)

if(DOPPIO_FUZZ)
  set(driver doppio-fuzz-libfuzzer)
  set(mutator doppio-fuzz-mutator)
else()
  set(driver doppio-fuzz-replay)
endif()

# doppio_fuzz_target(NAME SOURCE LIBRARIES...)
function(doppio_fuzz_target name source)
  add_executable(fuzz-${name} targets/${source})
  target_link_libraries(fuzz-${name} PRIVATE doppio-fuzz-target ${driver} ${ARGN})
endfunction()

doppio_fuzz_target(onnx Onnx.cpp doppio-fuzz-request ${mutator})
doppio_fuzz_target(caffe2 Caffe2.cpp doppio-fuzz-request ${mutator})
doppio_fuzz_target(npz Npz.cpp doppio-npz)
doppio_fuzz_target(checkpoint Checkpoint.cpp doppio-frontend doppio-fuzz-state ${CMAKE_DL_LIBS})
doppio_fuzz_target(types Types.cpp doppio-frontend-common)
target_precompile_headers(fuzz-checkpoint REUSE_FROM doppio-ir)
target_precompile_headers(fuzz-types REUSE_FROM doppio-ir)
