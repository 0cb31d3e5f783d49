# What find_package(doppio) reads. It lies in PREFIX/share/cmake/doppio, and the prefix may move.
#
#   doppio::doppio     the compiler
#   doppio::headers    doppio.h and doppio.hpp, for a program that loads its models
#   doppio_add_model   see below

if(CMAKE_VERSION VERSION_LESS 3.20)
  set(doppio_FOUND FALSE)
  set(doppio_NOT_FOUND_MESSAGE "doppio_add_model needs CMake 3.20 or later")
  return()
endif()
cmake_policy(VERSION 3.20...3.25)

if(NOT TARGET doppio::doppio)
  get_filename_component(_doppio_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  add_executable(doppio::doppio IMPORTED GLOBAL)
  set_target_properties(doppio::doppio PROPERTIES IMPORTED_LOCATION "${_doppio_prefix}/bin/doppio")
  add_library(doppio::headers INTERFACE IMPORTED GLOBAL)
  target_include_directories(doppio::headers INTERFACE "${_doppio_prefix}/include")
  target_link_libraries(doppio::headers INTERFACE ${CMAKE_DL_LIBS})
  unset(_doppio_prefix)
endif()

# A name is a symbol, and of two alike a linker takes the first without a word. So models that
# differ may share one only if each is linked into a program of its own. "*" is any program.
function(_doppio_claim_name name program model)
  set(recipe "${model}")
  foreach(flag IN LISTS ARGN)
    if(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/${flag}")
      get_filename_component(flag "${flag}" ABSOLUTE)
    endif()
    string(APPEND recipe " ${flag}")
  endforeach()
  get_property(recipes GLOBAL PROPERTY _doppio_recipes_of_${name})
  get_property(programs GLOBAL PROPERTY _doppio_programs_of_${name})
  foreach(other place IN ZIP_LISTS recipes programs)
    if(NOT other STREQUAL recipe AND
       (place STREQUAL program OR place STREQUAL "*" OR program STREQUAL "*"))
      message(FATAL_ERROR "doppio_add_model: two models are named '${name}'; give one a NAME\n"
                          "  ${other}\n  ${recipe}")
    endif()
  endforeach()
  set_property(GLOBAL APPEND PROPERTY _doppio_recipes_of_${name} "${recipe}")
  set_property(GLOBAL APPEND PROPERTY _doppio_programs_of_${name} "${program}")
endfunction()

# doppio_add_model(TARGET MODEL [FLAGS...] [STATIC|SHARED] [NAME name] [DEPENDS files...])
#
# Compiles MODEL with those flags of `doppio compile`, and again whenever a file that it reads
# changes. A new TARGET is a library to link with. One that exists gets the model linked into it.
function(doppio_add_model target model)
  cmake_parse_arguments(PARSE_ARGV 2 arg "STATIC;SHARED" NAME DEPENDS)
  if(arg_STATIC AND arg_SHARED)
    message(FATAL_ERROR "doppio_add_model: choose STATIC or SHARED")
  endif()

  set(name "${target}")
  if(DEFINED arg_NAME)
    set(name "${arg_NAME}")
  elseif(TARGET ${target})
    get_filename_component(name "${model}" NAME_WLE)
  endif()
  string(REGEX REPLACE "[^A-Za-z0-9]" "_" name "${name}")
  set(library ${target})
  set(type "")
  if(TARGET ${target})
    set(library ${target}-${name})
    get_target_property(type ${target} TYPE)
  endif()
  set(program "*")
  if(type MATCHES "^(EXECUTABLE|MODULE_LIBRARY)$")
    set(program ${target})
  endif()
  get_filename_component(model "${model}" ABSOLUTE)
  _doppio_claim_name(${name} ${program} "${model}" ${arg_UNPARSED_ARGUMENTS})

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/doppio/${library}")
  set(flags --name ${name} ${arg_UNPARSED_ARGUMENTS})
  if(arg_SHARED OR (BUILD_SHARED_LIBS AND NOT arg_STATIC))
    set(file "${folder}/lib${name}.so")
    add_library(${library} SHARED IMPORTED GLOBAL)
    set_target_properties(${library} PROPERTIES IMPORTED_NO_SONAME TRUE)
  else()
    set(file "${folder}/lib${name}.a")
    list(APPEND flags --emit static)
    add_library(${library} STATIC IMPORTED GLOBAL)
    target_link_libraries(${library} INTERFACE m)
  endif()
  if(CMAKE_CROSSCOMPILING AND NOT flags MATCHES ";--?triple[;=]")
    string(TOLOWER "${CMAKE_SYSTEM_PROCESSOR}-${CMAKE_SYSTEM_NAME}-gnu" triple)
    list(APPEND flags --triple ${triple})
  endif()

  file(CONFIGURE OUTPUT "${folder}/${name}.h" CONTENT "#include \"lib${name}.h\"\n")
  add_custom_command(
    OUTPUT "${file}" "${folder}/lib${name}.h"
    COMMAND doppio::doppio compile "${model}" ${flags} -o "${file}" --depfile "${file}.d"
    DEPENDS doppio::doppio "${model}" ${arg_DEPENDS}
    DEPFILE "${file}.d"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Compiling the model ${name}"
    VERBATIM)
  add_custom_target(${library}-compile ALL DEPENDS "${file}")
  add_dependencies(${library} ${library}-compile)
  set_target_properties(${library} PROPERTIES IMPORTED_LOCATION "${file}")
  target_include_directories(${library} INTERFACE "${folder}")
  target_link_libraries(${library} INTERFACE doppio::headers)
  if(type STREQUAL "INTERFACE_LIBRARY")
    target_link_libraries(${target} INTERFACE ${library})
  elseif(type)
    # Unlike target_link_libraries, this suits both of that command's signatures.
    set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES ${library})
    if(type MATCHES "^(STATIC|OBJECT)_LIBRARY$")
      set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES $<LINK_ONLY:${library}>)
    endif()
  endif()
endfunction()
