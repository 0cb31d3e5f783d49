doppio_protobuf(doppio-caffe2-wire Wire)

doppio_library(doppio-caffe2
  Cost.cpp Dataflow.cpp Decoding.cpp Differentiation.cpp FindRefusals.cpp Geometry.cpp Importer.cpp
  Interface.cpp LegacyBroadcast.cpp Net.cpp Node.cpp Operators.cpp Plan.cpp Regions.cpp
  Registry.cpp Scope.cpp Segments.cpp Shapes.cpp Summarize.cpp
  ops/Activations.cpp ops/Arithmetic.cpp ops/Cells.cpp ops/Control.cpp ops/Convolution.cpp
  ops/Detection.cpp ops/Distances.cpp ops/Features.cpp ops/Fills.cpp ops/GradientFormulas.cpp
  ops/Gradients.cpp ops/Images.cpp ops/Indexing.cpp ops/Linear.cpp ops/Losses.cpp ops/Movement.cpp
  ops/Normalization.cpp ops/Optimizers.cpp ops/Pooling.cpp ops/Pyramids.cpp
  ops/Python.cpp ops/RandomFills.cpp
  ops/Recurrence.cpp ops/Reductions.cpp ops/RegionFeatures.cpp ops/Reshaping.cpp
  ops/RowwiseQuantization.cpp ops/Schedules.cpp ops/SegmentReductions.cpp ops/Selection.cpp
  ops/Sequences.cpp ops/Updates.cpp)
target_link_libraries(doppio-caffe2 PUBLIC doppio-frontend-common PRIVATE doppio-caffe2-wire)
