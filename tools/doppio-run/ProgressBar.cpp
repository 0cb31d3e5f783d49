#include "tools/doppio-run/ProgressBar.h"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <iostream>
#include <sstream>
#include <sys/ioctl.h>
#include <unistd.h>

namespace doppio::run {
namespace {

constexpr auto drawingInterval = std::chrono::milliseconds(100);
constexpr int widestBar = 30;
constexpr char eraseRestOfLine[] = "\x1b[K";

int terminalWidth() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

} // namespace

ProgressBar::ProgressBar(bool wanted, std::string title, int64_t firstStep, int64_t numSteps)
    : visible(wanted && isatty(STDERR_FILENO)), title(std::move(title)), firstStep(firstStep),
      numSteps(numSteps) {}

ProgressBar::~ProgressBar() {
  if (visible)
    std::cerr << '\r' << eraseRestOfLine;
}

void ProgressBar::update(int64_t stepsDone, double loss) {
  if (!visible || Clock::now() < nextDrawing)
    return;
  nextDrawing = Clock::now() + drawingInterval;
  double spent = std::chrono::duration<double>(Clock::now() - start).count();
  long left = std::lround(spent / (stepsDone - firstStep) * (numSteps - stepsDone));

  std::ostringstream figures;
  figures << "] " << stepsDone << '/' << numSteps << "  loss " << std::showpoint
          << std::setprecision(4) << loss << "  " << left / 60 << ':' << std::setfill('0')
          << std::setw(2) << left % 60 << " left";

  // A line that wrapped could not be drawn over.
  int room = terminalWidth() - 1;
  int width = std::clamp<int>(room - std::ssize(title) - 2 - figures.tellp(), 0, widestBar);
  int filled = width * stepsDone / numSteps;
  std::string line =
      title + " [" + std::string(filled, '#') + std::string(width - filled, '.') + figures.str();
  std::cerr << '\r' + line.substr(0, room) + eraseRestOfLine;
}

} // namespace doppio::run
