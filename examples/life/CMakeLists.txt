# Needs an installed doppio: cmake -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build

cmake_minimum_required(VERSION 3.20)
project(glider CXX)

find_package(doppio REQUIRED)
doppio_add_model(life net.pbtxt --init weights.pbtxt --input "board:f32[1,1,height,width]")

add_executable(glider main.cpp)
target_compile_features(glider PRIVATE cxx_std_17)
target_link_libraries(glider PRIVATE life)
