doppio_library(doppio-verify
  Candidate.cpp Cause.cpp Comparison.cpp Effort.cpp InputSizes.cpp Probes.cpp
  RandomArrays.cpp Reference.cpp Slack.cpp Trial.cpp Verify.cpp)
target_link_libraries(doppio-verify PUBLIC doppio-driver PRIVATE doppio-loader)
