doppio_library(doppio-driver Compile.cpp Header.cpp OutputFile.cpp Stages.cpp)
target_link_libraries(doppio-driver PUBLIC doppio-codegen doppio-frontend doppio-passes
                      PRIVATE doppio-runtime-files)
