add_executable(doppio
  Arguments.cpp Commands.cpp CompileCommand.cpp Debugging.cpp Exhaustion.cpp Help.cpp
  InspectCommand.cpp ModelFlags.cpp OpsCommand.cpp Progress.cpp Text.cpp VerifyCommand.cpp main.cpp
  inspect/CountFlops.cpp inspect/DescribeModel.cpp inspect/Print.cpp)
target_link_libraries(doppio PRIVATE doppio-driver doppio-verify)
target_precompile_headers(doppio REUSE_FROM doppio-ir)
