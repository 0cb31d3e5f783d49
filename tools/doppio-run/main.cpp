// doppio-run: calls a compiled library on the arrays of an .npz file.

#include "tools/doppio-run/Benchmark.h"
#include "tools/doppio-run/Inputs.h"
#include "tools/doppio-run/Model.h"
#include "tools/doppio-run/Options.h"
#include "tools/doppio-run/Report.h"

#include <csignal>
#include <iostream>
#include <new>

using namespace doppio::npz;
using namespace doppio::run;

static std::vector<Array> loadInputs(const Options &options, const Entry &entry) {
  if (options.inputs)
    return aboutFile(*options.inputs, [&] { return readInputs(*options.inputs, entry); });
  if (!entry.inputs.empty())
    throw UsageError("entry '", entry.name, "' has inputs; give them with --inputs FILE.npz",
                     listInputs(entry));
  return {};
}

static void flushStandardOutput() {
  if (!std::cout.flush())
    throw std::runtime_error("cannot write to standard output");
}

static void runLibrary(const Options &options) {
  Model model(options.library);
  Entry entry = model.findEntry(options.entry);
  Caller caller(model, entry, loadInputs(options, entry), options.threads);

  if (options.bench) {
    Timing timing = benchmark([&] { caller.call(); }, options.repeat);
    (options.json ? printTimingAsJson : printTiming)(std::cout, model.info().name, entry.name,
                                                     timing);
  } else {
    for (int64_t i = 0; i < options.repeat; ++i)
      caller.call();
    if (!options.outputs)
      printResults(std::cout, caller.results());
  }

  // The file comes last, so that no failure can follow it.
  flushStandardOutput();
  if (options.outputs)
    aboutFile(*options.outputs, [&] { writeNpz(*options.outputs, caller.results()); });
}

static void printError(std::string_view file, std::string_view message) {
  std::cerr << (file.empty() ? "doppio-run" : file) << ": error: " << message << '\n';
}

int main(int argc, char **argv) {
  // A limit on the size of files is then an error to explain, and leaves no temporary file.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    Options options = parseOptions({argv + 1, argv + argc});
    if (options.help)
      std::cout << helpText;
    else
      aboutFile(options.library, [&] { runLibrary(options); });
    flushStandardOutput();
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
