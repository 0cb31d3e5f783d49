// One line on standard error that shows how far an epoch is. Only a terminal gets it.

#ifndef DOPPIO_TOOLS_DOPPIO_RUN_PROGRESSBAR_H
#define DOPPIO_TOOLS_DOPPIO_RUN_PROGRESSBAR_H

#include <chrono>
#include <cstdint>
#include <string>

namespace doppio::run {

/// Erases itself when it is destroyed.
class ProgressBar {
public:
  ProgressBar(bool wanted, std::string title, int64_t firstStep, int64_t numSteps);
  ProgressBar(const ProgressBar &) = delete;
  ProgressBar &operator=(const ProgressBar &) = delete;
  ~ProgressBar();

  /// `stepsDone` includes those before the first.
  void update(int64_t stepsDone, double loss);

private:
  using Clock = std::chrono::steady_clock;

  bool visible;
  std::string title;
  int64_t firstStep, numSteps;
  Clock::time_point start = Clock::now(), nextDrawing = start;
};

} // namespace doppio::run

#endif
