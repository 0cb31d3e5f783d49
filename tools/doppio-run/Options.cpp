#include "tools/doppio-run/Options.h"

#include <charconv>
#include <limits>
#include <string_view>

namespace doppio::run {

const char helpText[] = R"help(usage: doppio-run MODEL.so --inputs IN.npz [options]

Calls a library that doppio compiled. Without --outputs or --bench, it prints the first values of
each result.

options:
  --inputs FILE.npz   arrays by name, as numpy.savez or savez_compressed writes them; arrays that
                      the entry does not take are ignored
  --outputs FILE.npz  write every result of the last call, by name
  --entry NAME        the entry to call (default: train where the library has one, else run)
  --repeat N          make N calls on one instance; with --bench, time at least N
  --threads N         use at most N threads (default: the CPUs that this process may use)
  --bench             warm up, time calls for about a second, and report
  --json              as --bench, but report one JSON object, which has median_ms
  -h, --help          print this help

examples:
  python -c "import numpy as np; np.savez('in.npz', data=np.zeros((1, 3, 224, 224), 'f4'))"
  doppio-run resnet.so --inputs in.npz --outputs out.npz
  doppio-run resnet.so --inputs in.npz --threads 1 --bench
  doppio-run trainer.so --inputs batch.npz --repeat 100

exit status: 0 on success, 1 after an error, 2 for a wrong call
)help";

namespace {

template <typename Integer>
Integer parseCount(std::string_view flag, std::string_view text) {
  Integer count;
  auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || end != text.data() + text.size() || count < 1)
    throw UsageError(flag, " takes a whole number from 1 to ", std::numeric_limits<Integer>::max(),
                     ", not '", text, "'");
  return count;
}

std::string_view takeFirst(std::span<char *const> &arguments) {
  std::string_view first = arguments.front();
  arguments = arguments.subspan(1);
  return first;
}

/// The flag's value follows it after '=', or is the first of `rest`.
void parseFlag(std::string_view argument, std::span<char *const> &rest, Options &options) {
  std::string_view flag = argument.substr(0, argument.find('='));
  bool attached = flag != argument;
  auto value = [&] {
    std::string_view text;
    if (attached)
      text = argument.substr(flag.size() + 1);
    else if (!rest.empty() && !std::string_view(rest.front()).starts_with("--"))
      text = takeFirst(rest);
    if (text.empty())
      throw UsageError(flag, " needs a value");
    return text;
  };
  auto present = [&] {
    if (attached)
      throw UsageError(flag, " takes no value");
    return true;
  };

  if (flag == "--inputs")
    options.inputs = value();
  else if (flag == "--outputs")
    options.outputs = value();
  else if (flag == "--entry")
    options.entry = value();
  else if (flag == "--repeat")
    options.repeat = parseCount<int64_t>(flag, value());
  else if (flag == "--threads")
    options.threads = parseCount<int32_t>(flag, value());
  else if (flag == "--bench")
    options.bench = present();
  else if (flag == "--json")
    options.bench = options.json = present();
  else if (flag == "--help" || flag == "-h")
    options.help = present();
  else
    throw UsageError("unknown flag '", flag, "'");
}

} // namespace

Options parseOptions(std::span<char *const> arguments) {
  Options options;
  while (!arguments.empty() && !options.help) {
    std::string_view argument = takeFirst(arguments);
    if (argument.starts_with('-'))
      parseFlag(argument, arguments, options);
    else if (options.library.empty())
      options.library = argument;
    else
      throw UsageError("unexpected argument '", argument, "' after the library '", options.library,
                       "'");
  }
  if (options.library.empty() && !options.help)
    throw UsageError("no library was given");
  return options;
}

} // namespace doppio::run
