cmake_minimum_required(VERSION 3.25)

include(cmake/Toolchain.cmake)
project(doppio VERSION 0.1.0 LANGUAGES C CXX)

include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

add_subdirectory(runtime)
add_subdirectory(tools)
