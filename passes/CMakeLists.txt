doppio_tablegen(doppio-passes-generated Passes.td Passes.h.inc "-gen-pass-decls -name Doppio")

doppio_library(doppio-passes
  Rewriting.cpp
  attention/Scores.cpp attention/TileAttention.cpp attention/Tiler.cpp
  autodiff/Activity.cpp autodiff/Autodiff.cpp autodiff/Control.cpp autodiff/InsertSplits.cpp
  autodiff/ReverseWalk.cpp autodiff/SavedValues.cpp
  autodiff/rules/Contraction.cpp autodiff/rules/Elementwise.cpp autodiff/rules/Movement.cpp
  autodiff/rules/Reduction.cpp
  buffers/Destinations.cpp buffers/Placement.cpp buffers/PlanBuffers.cpp
  carry/Append.cpp carry/Carry.cpp carry/Pairs.cpp carry/SizeFacts.cpp
  fuse/Fuse.cpp fuse/Planner.cpp
  layout/Bilinear.cpp layout/Decompose.cpp layout/FoldScales.cpp layout/GpuForms.cpp
  layout/PackWeights.cpp layout/SinkTransposes.cpp layout/TransposedConvolution.cpp
  layout/Winograd.cpp
  loops/Checkpoint.cpp loops/Editing.cpp loops/Hoist.cpp loops/RowProducts.cpp
  loops/SummedProducts.cpp loops/Unroll.cpp loops/WrittenRows.cpp
  simplify/Arithmetic.cpp simplify/DeadCode.cpp simplify/FoldConstants.cpp simplify/Linear.cpp
  simplify/Movement.cpp simplify/NarrowSlices.cpp
  simplify/Prune.cpp simplify/Recognize.cpp simplify/Simplify.cpp
  simplify/UnifySizes.cpp
  training/ChooseWeights.cpp training/Entries.cpp training/Losses.cpp training/Optimizers.cpp
  training/Random.cpp training/Signature.cpp training/State.cpp training/Update.cpp)
add_dependencies(doppio-passes doppio-passes-generated)
