doppio_tablegen(doppio-passes-generated Passes.td Passes.h.inc "-gen-pass-decls -name Doppio")

doppio_library(doppio-passes
  FreezeWeights.cpp PlanBuffers.cpp Rewriting.cpp
  fuse/Fuse.cpp fuse/Planner.cpp
  layout/Decompose.cpp layout/FoldScales.cpp layout/PackWeights.cpp layout/SinkTransposes.cpp
  layout/TransposedConvolution.cpp
  simplify/Arithmetic.cpp simplify/FoldConstants.cpp simplify/Movement.cpp simplify/Simplify.cpp)
add_dependencies(doppio-passes doppio-passes-generated)
