add_executable(doppio
  Commands.cpp CompileCommand.cpp InspectCommand.cpp ModelFlags.cpp OpsCommand.cpp VerifyCommand.cpp
  main.cpp)
target_link_libraries(doppio PRIVATE doppio-driver)
target_precompile_headers(doppio REUSE_FROM doppio-ir)
