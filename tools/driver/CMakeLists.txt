doppio_library(doppio-driver
  CSyntax.cpp Compile.cpp Header.cpp ImportOptions.cpp Library.cpp Listing.cpp MakeRule.cpp
  NpzArrays.cpp OutputFile.cpp Pipeline.cpp Recipe.cpp Remarks.cpp Stages.cpp TypedCalls.cpp
  draw/Captions.cpp draw/Dot.cpp draw/Graphviz.cpp draw/JoinBoxes.cpp draw/Labels.cpp
  draw/ReadGraph.cpp draw/Svg.cpp draw/Text.cpp draw/Thin.cpp)
target_link_libraries(doppio-driver PUBLIC doppio-codegen doppio-frontend doppio-passes
                      PRIVATE doppio-npz doppio-runtime-files)

add_subdirectory(verify)
