add_executable(doppio-opt main.cpp)
target_link_libraries(doppio-opt PRIVATE doppio-driver)
target_precompile_headers(doppio-opt REUSE_FROM doppio-ir)
