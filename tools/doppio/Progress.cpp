#include "tools/doppio/Progress.h"

#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FormatVariadic.h"

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <sys/ioctl.h>
#include <thread>
#include <unistd.h>

using namespace llvm;
using namespace std::chrono_literals;

namespace doppio {

static constexpr auto kPatience = 1s;
static constexpr auto kInterval = 100ms;
static constexpr size_t kBarWidth = 20;

/// A thread draws it, since one step may take most of the time.
class Progress::Line {
public:
  void start() {
    drawer = std::thread([this] {
      std::unique_lock lock(mutex);
      auto isOver = [this] { return hasEnded; };
      for (ended.wait_for(lock, kPatience, isOver); !hasEnded;
           ended.wait_for(lock, kInterval, isOver))
        draw();
    });
  }

  void update(StringRef name, double part) {
    if (part >= 1)
      return end();
    std::scoped_lock lock(mutex);
    step = name;
    done = std::max(done, part);
  }

  /// Returns a listener that has the terminal to itself while it prints.
  static std::function<void(StringRef)> interrupting(std::shared_ptr<Line> line,
                                                     std::function<void(StringRef)> print) {
    return [line = std::move(line), print = std::move(print)](StringRef message) {
      std::scoped_lock lock(line->mutex);
      line->show("");
      print(message);
    };
  }

  void end() {
    {
      std::scoped_lock lock(mutex);
      hasEnded = true;
      show("");
    }
    ended.notify_one();
    if (drawer.joinable())
      drawer.join();
  }

private:
  void draw() {
    // A job in the background would draw over the shell's prompt.
    if (pid_t foreground = tcgetpgrp(STDERR_FILENO); foreground > 0 && foreground != getpgrp())
      return;
    auto filled = static_cast<size_t>(done * kBarWidth);
    std::string text = formatv("[{0}{1}] {2} s  {3}", std::string(filled, '#'),
                               std::string(kBarWidth - filled, '.'),
                               (std::chrono::steady_clock::now() - began) / 1s, step);
    // A line that wrapped could not be drawn over.
    if (winsize size{}; ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 1)
      text = text.substr(0, size.ws_col - 1);
    show(text);
  }

  /// `errs()` is the other thread's, and would end the program for a terminal that has gone.
  void show(const std::string &text) {
    std::string bytes = "\r" + text + "\x1b[K";
    if (text != shown && write(STDERR_FILENO, bytes.data(), bytes.size()) >= 0)
      shown = text;
  }

  std::chrono::steady_clock::time_point began = std::chrono::steady_clock::now();
  std::thread drawer;
  std::condition_variable ended;
  /// Guards the terminal, and all below.
  std::mutex mutex;
  std::string step, shown;
  double done = 0;
  bool hasEnded = false;
};

/// The flags of MLIR and LLVM, which belong to no command, make them print whenever they like.
static bool isDebugging() {
  return any_of(make_second_range(cl::getRegisteredOptions()),
                [](const cl::Option *option) { return option->getNumOccurrences() > 0; });
}

Progress::Progress(driver::PipelineOptions &options) {
  if (!isatty(STDERR_FILENO) || StringRef(std::getenv("TERM")) == "dumb" || isDebugging())
    return;
  line = std::make_shared<Line>();
  try {
    line->start();
  } catch (const std::system_error &) {
    // A process that may have no more threads can still compile.
    return;
  }
  options.progress = [line = line](StringRef step, double done) { line->update(step, done); };
  options.note = Line::interrupting(line, options.note);
  options.source.warn = Line::interrupting(line, options.source.warn);
}

Progress::~Progress() {
  if (line)
    line->end();
}

} // namespace doppio
