doppio_library(doppio-layers
  Activations.cpp Channels.cpp Convolution.cpp Indexing.cpp Pooling.cpp Repetition.cpp Windows.cpp)
