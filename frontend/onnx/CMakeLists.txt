doppio_protobuf(doppio-onnx-wire Model)

doppio_library(doppio-onnx
  Coverage.cpp DataTypes.cpp ExternalData.cpp FindRefusals.cpp Functions.cpp GraphInputs.cpp
  Importer.cpp LossyExport.cpp ModelFile.cpp Node.cpp Operators.cpp Schedule.cpp Scope.cpp
  SizeNames.cpp SizeValues.cpp Summarize.cpp TensorReader.cpp WeightUses.cpp
  microsoft/BlockQuantization.cpp microsoft/FusedAttention.cpp microsoft/FusedNormalization.cpp
  microsoft/FusedProducts.cpp microsoft/GroupQueryAttention.cpp microsoft/QuantizedLayers.cpp
  ml/Features.cpp ml/Trees.cpp
  ops/Activations.cpp ops/Arithmetic.cpp ops/Attention.cpp ops/BitCast.cpp ops/BlockFormats.cpp
  ops/Broadcasting.cpp ops/Constants.cpp ops/ControlFlow.cpp ops/Convolution.cpp ops/Detection.cpp
  ops/Determinant.cpp ops/Einsum.cpp ops/FlexAttention.cpp ops/Heads.cpp ops/Indexing.cpp
  ops/Interpolation.cpp ops/LinearAttention.cpp ops/Logic.cpp ops/Loop.cpp ops/Losses.cpp
  ops/Math.cpp ops/MatrixProducts.cpp ops/NGrams.cpp ops/Normalization.cpp ops/Norms.cpp
  ops/Packing.cpp ops/Padding.cpp ops/Pooling.cpp ops/Quantization.cpp ops/Random.cpp
  ops/Recurrences.cpp ops/Reductions.cpp ops/Resize.cpp ops/Sampling.cpp ops/Scaling.cpp
  ops/Scan.cpp ops/Selection.cpp ops/Sequences.cpp ops/Shapes.cpp ops/Signals.cpp ops/Slicing.cpp
  ops/Stacker.cpp ops/Tiles.cpp ops/Training.cpp ops/WindowAttributes.cpp)
target_link_libraries(doppio-onnx PUBLIC doppio-frontend-common PRIVATE doppio-onnx-wire)
