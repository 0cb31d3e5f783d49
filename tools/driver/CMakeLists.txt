doppio_library(doppio-driver
  Compile.cpp Header.cpp Library.cpp MakeRule.cpp OutputFile.cpp Pipeline.cpp Stages.cpp)
target_link_libraries(doppio-driver PUBLIC doppio-codegen doppio-frontend doppio-passes
                      PRIVATE doppio-runtime-files)
