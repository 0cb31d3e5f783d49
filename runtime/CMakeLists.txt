# The runtime is built for the machines that run compiled models, not for the one that compiles
# them. So it takes none of the project's flags, such as a sanitizer or -march=native.
set(runtime_sources
  all_reduce.c argsort.c block.c call.c cancel.c carried.c carried_call.c checkpoint_load.c
  checkpoint_save.c cpu_count.c cpu_features.c custom_operator.c error.c file.c footprint.c
  instance.c job.c json.c model.c narrow_float.c pool.c shared_object.c slots.c state.c tensor.c
  threads.c turns.c watch.c)
# Each library has one of these two, which implement device.h.
set(runtime_cpu_sources cpu_device.c)
set(runtime_cuda_sources
    cuda/all_reduce.c cuda/call.c cuda/gpu.c cuda/graphs.c cuda/libraries.c cuda/memory.c
    cuda/module.c cuda/plans.c cuda/products.c cuda/segment.c cuda/stream.c cuda/tensors.c)
# Every library has these, though they run seldom or in few, and their time goes elsewhere.
set(runtime_sources_to_keep_small
    all_reduce.c block.c carried.c carried_call.c checkpoint_load.c checkpoint_save.c cpu_count.c
    cpu_device.c cpu_features.c error.c file.c footprint.c instance.c json.c model.c state.c)
set(runtime_flags
    -std=c11 -D_GNU_SOURCE -O2 -fno-unroll-loops -fno-vectorize -fPIC -fno-plt -fvisibility=hidden
    -ffunction-sections -fdata-sections -fno-stack-protector -U_FORTIFY_SOURCE -fno-ident
    -fsigned-char -Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers
    -I "${PROJECT_SOURCE_DIR}")

# These two use the caller's `folder`, `clang` and `lld`. The first compiles each of the sources that
# follow, and appends the objects to `list`.
function(doppio_compile_runtime list)
  foreach(source IN LISTS ARGN)
    set(object "${folder}/parts/${source}.o")
    set(flags ${runtime_flags})
    if(source IN_LIST runtime_sources_to_keep_small)
      # A frame pointer spares an unwinding record for each of the pushes that -Oz makes.
      list(APPEND flags -Oz -fno-omit-frame-pointer -momit-leaf-frame-pointer)
    elseif(source MATCHES "^cuda/")
      list(APPEND flags -isystem "${DOPPIO_CUDA_ROOT}/include")
    endif()
    add_custom_command(
      OUTPUT "${object}"
      COMMAND ${clang} ${flags} -MD -MF "${object}.d" -o "${object}"
              -c "${CMAKE_CURRENT_SOURCE_DIR}/${source}"
      DEPENDS "${source}"
      DEPFILE "${object}.d"
      VERBATIM)
    list(APPEND ${list} "${object}")
  endforeach()
  set(${list} "${${list}}" PARENT_SCOPE)
endfunction()

# Links the objects that follow into `folder`/`name`, and appends that to `link_inputs`.
function(doppio_link_runtime name)
  add_custom_command(
    OUTPUT "${folder}/${name}"
    COMMAND "${lld}" -r ${ARGN} -o "${folder}/${name}"
    DEPENDS ${ARGN}
    VERBATIM)
  set(link_inputs ${link_inputs} "${folder}/${name}" PARENT_SCOPE)
endfunction()

# Makes runtime.o, libc.so.6 and libm.so.6 in a folder named for the architecture, and for the host's
# also runtime-cuda.o. Appends their paths to `link_inputs`, and the architecture's macro to `macros`.
# Flags for the compiler may follow.
function(doppio_add_link_inputs architecture first_glibc)
  list(APPEND runtime_flags ${ARGN})
  if(NOT architecture STREQUAL CMAKE_SYSTEM_PROCESSOR)
    set(headers "/usr/${architecture}-linux-gnu/include")
    # As a glob, this configures the build again when the headers are installed.
    file(GLOB found CONFIGURE_DEPENDS "${headers}/stdlib.h")
    if(NOT found)
      message(STATUS "Building without the ${architecture} target: glibc's headers are not in ${headers}")
      return()
    endif()
    list(APPEND runtime_flags -nostdlibinc -isystem "${headers}")
    set(DOPPIO_CUDA_ROOT "")
  endif()
  string(TOUPPER "DOPPIO_${architecture}" macro)
  set(macros ${macros} ${macro} PARENT_SCOPE)

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${architecture}")
  set(clang "${DOPPIO_LLVM_ROOT}/bin/clang" --target=${architecture}-linux-gnu)
  set(lld "${DOPPIO_LLVM_ROOT}/bin/ld.lld")
  file(MAKE_DIRECTORY "${folder}/parts/cuda")

  doppio_compile_runtime(shared_objects ${runtime_sources})
  doppio_compile_runtime(cpu_objects ${runtime_cpu_sources})
  doppio_link_runtime(runtime.o ${shared_objects} ${cpu_objects})
  if(DOPPIO_CUDA_ROOT)
    doppio_compile_runtime(cuda_objects ${runtime_cuda_sources})
    doppio_link_runtime(runtime-cuda.o ${shared_objects} ${cuda_objects})
  endif()

  set(symbols "${CMAKE_CURRENT_SOURCE_DIR}/glibc/symbols.txt")
  set(script "${CMAKE_CURRENT_SOURCE_DIR}/glibc/WriteStub.cmake")
  foreach(library libc.so.6 libm.so.6)
    set(stub "${folder}/parts/${library}")
    add_custom_command(
      OUTPUT "${folder}/${library}"
      BYPRODUCTS "${stub}.s" "${stub}.map" "${stub}.o"
      COMMAND "${CMAKE_COMMAND}" "-DSYMBOLS=${symbols}" -DLIBRARY=${library} "-DOUTPUT=${stub}"
              -DFIRST_GLIBC=${first_glibc} -P "${script}"
      COMMAND ${clang} -c "${stub}.s" -o "${stub}.o"
      COMMAND "${lld}" -shared --strip-all -soname ${library} "--version-script=${stub}.map"
              "${stub}.o" -o "${folder}/${library}"
      DEPENDS "${symbols}" "${script}"
      VERBATIM)
    list(APPEND link_inputs "${folder}/${library}")
  endforeach()
  set(link_inputs "${link_inputs}" PARENT_SCOPE)
endfunction()

set(link_inputs)
set(macros)
doppio_add_link_inputs(x86_64 2.2.5)
# Outlined atomics would need libgcc.
doppio_add_link_inputs(aarch64 2.17 -mno-outline-atomics)

add_library(doppio-runtime-files STATIC Embedded.cpp)
target_compile_definitions(doppio-runtime-files PRIVATE ${macros})
target_compile_options(doppio-runtime-files PRIVATE
                       -Wno-c23-extensions "--embed-dir=${CMAKE_CURRENT_BINARY_DIR}")
set_source_files_properties(Embedded.cpp PROPERTIES OBJECT_DEPENDS
                            "${link_inputs};${CMAKE_CURRENT_SOURCE_DIR}/include/doppio.h")
if(DOPPIO_CUDA_ROOT)
  target_compile_definitions(doppio-runtime-files PRIVATE
                             DOPPIO_CUDA DOPPIO_HOST="${CMAKE_SYSTEM_PROCESSOR}")
  target_compile_options(doppio-runtime-files PRIVATE "--embed-dir=${DOPPIO_CUDA_ROOT}"
                         "--embed-dir=${CMAKE_CURRENT_BINARY_DIR}/${CMAKE_SYSTEM_PROCESSOR}")
endif()
# ccache does not know #embed, and would return an object with stale contents.
set_target_properties(doppio-runtime-files PROPERTIES CXX_COMPILER_LAUNCHER "")
