add_subdirectory(layers)

# What both importers share.
doppio_library(doppio-frontend-common
  CustomOperator.cpp EntryBuilder.cpp Files.cpp InputTypes.cpp Messages.cpp Protobuf.cpp
  Refusals.cpp Summary.cpp)
target_link_libraries(doppio-frontend-common PUBLIC doppio-layers PRIVATE protobuf::libprotobuf)

add_subdirectory(caffe2)
add_subdirectory(onnx)

doppio_library(doppio-frontend
  FileKind.cpp Import.cpp MlirNesting.cpp ModelFiles.cpp Summarize.cpp Weights.cpp)
target_link_libraries(doppio-frontend PUBLIC doppio-frontend-common PRIVATE doppio-caffe2 doppio-onnx)
