// doppio-run: calls a compiled library on the arrays of an .npz file, or trains it on them.

#include "Version.h"
#include "tools/doppio-run/Command.h"
#include "tools/doppio-run/Interrupt.h"
#include "tools/doppio-run/Report.h"

#include <csignal>
#include <iostream>
#include <new>

using namespace doppio::io;
using namespace doppio::run;

// In one piece, since several ranks may fail at once.
static void printError(const std::string &file, const std::string &message) {
  std::cerr << (file.empty() ? "doppio-run" : file) + ": error: " + message + '\n';
}

static void runOnThisRank(const Options &options) {
  Ranks ranks;
  // Notes go to clog, and are the same on every rank. Errors go to cerr, and need not be.
  if (!ranks.isFirst())
    std::clog.setstate(std::ios::failbit);
  runCommand(options, ranks);
  ranks.finish();
  endIfInterrupted();
}

int main(int argc, char **argv) {
  // A limit on the size of files is then an error to explain, and leaves no temporary file.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    Options options = parseOptions({argv + 1, argv + argc});
    if (options.help || options.version) {
      std::cout << (options.help ? helpText : std::string("doppio-run ") + doppio::kVersion + '\n');
      flushStandardOutput();
    } else {
      runOnThisRank(options);
    }
    return 0;
  } catch (const UsageError &error) {
    printError(error.file, error.what());
    std::cerr << "See doppio-run --help.\n";
    return 2;
  } catch (const Error &error) {
    printError(error.file, error.what());
  } catch (const std::bad_alloc &) {
    printError("", "out of memory");
  } catch (const std::exception &error) {
    printError("", error.what());
  }
  return 1;
}
