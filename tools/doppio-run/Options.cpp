#include "tools/doppio-run/Options.h"

#include "tools/doppio-run/Suggestion.h"

#include <charconv>
#include <cmath>
#include <filesystem>
#include <limits>
#include <string_view>
#include <vector>

namespace doppio::run {

const char helpText[] = R"help(usage: doppio-run MODEL.so --inputs IN.npz [options]

Calls a library that doppio compiled. Without --outputs or --bench, it prints the first values of
each result. With --epochs, --steps or --batch-size, it trains on the arrays as a data set.

options:
  --inputs FILE.npz   arrays by name, as numpy.savez or savez_compressed writes them; arrays that
                      the entry does not take are ignored
  --outputs FILE.npz  write every result of the last call, by name
  --entry NAME        the entry to call (default: train where the library has one, else run)
  --repeat N          make N calls on one instance; with --bench, time at least N
  --threads N         use at most N threads (default: the CPUs that this process may use)
  --device N          run a CUDA library on GPU N (default: 0)
  --bench             warm up, time calls for about a second, and report; a carried cache has its
                      first length again before each call
  --json              as --bench, but report one JSON object, which has median_ms
  --profile           as --bench, and list the time, GFLOP/s and source nodes of each kernel
  --trace FILE.json   as --profile, and write the fastest call as a trace for ui.perfetto.dev
  --version           print the version
  -h, --help          print this help

state:
  --load FILE         start from this checkpoint; --resume means the same
  --save FILE         write a checkpoint (safetensors) at the end, and on Ctrl-C
  --lr X              set the learning rate
  --seed N            seed the shuffling (default: 0) and the net's random numbers

training:
  --epochs N          train until N epochs are done, with those of a loaded checkpoint (default: 1)
  --steps N           stop once N steps are done, counted likewise
  --batch-size N      samples in a step, on each rank (default: the library's fixed size, else 32);
                      each epoch leaves out those that do not fill a batch
  --no-shuffle        keep the file's order

examples:
  python -c "import numpy as np; np.savez('in.npz', data=np.zeros((1, 3, 224, 224), 'f4'))"
  doppio-run resnet.so --inputs in.npz --outputs out.npz
  doppio-run resnet.so --inputs in.npz --threads 1 --bench
  doppio-run resnet.so --inputs in.npz --profile --trace trace.json
  doppio-run trainer.so --inputs data.npz --epochs 5 --batch-size 64 --save net.safetensors
  doppio-run trainer.so --inputs test.npz --load net.safetensors --entry run --outputs out.npz
  mpirun -n 2 doppio-run parallel.so --inputs data.npz --epochs 5 --save net.safetensors

exit status: 0 on success, 1 after an error, 2 for a wrong call
)help";

namespace {

template <typename Integer>
Integer parseCount(std::string_view flag, std::string_view text, Integer least = 1) {
  Integer count;
  auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || end != text.data() + text.size() || count < least)
    throw UsageError(flag, " takes a whole number from ", least, " to ",
                     std::numeric_limits<Integer>::max(), ", not '", text, "'");
  return count;
}

float parseRate(std::string_view flag, std::string_view text) {
  float rate;
  auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), rate);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(rate) || rate < 0)
    throw UsageError(flag, " takes a number that is not negative, such as 1e-3, not '", text, "'");
  return rate;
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
  std::vector<std::string> known;
  auto is = [&](const char *name) { return flag == known.emplace_back(name); };

  if (is("--inputs"))
    options.inputs = value();
  else if (is("--outputs"))
    options.outputs = value();
  else if (is("--entry"))
    options.entry = value();
  else if (is("--repeat"))
    options.repeat = parseCount<int64_t>(flag, value());
  else if (is("--threads"))
    options.threads = parseCount<int32_t>(flag, value());
  else if (is("--device"))
    options.device = parseCount<int32_t>(flag, value(), 0);
  else if (is("--load") || is("--resume"))
    options.load = value();
  else if (is("--save"))
    options.save = value();
  else if (is("--lr"))
    options.learningRate = parseRate(flag, value());
  else if (is("--seed"))
    options.seed = parseCount<int64_t>(flag, value(), 0);
  else if (is("--epochs"))
    options.epochs = parseCount<int64_t>(flag, value());
  else if (is("--steps"))
    options.steps = parseCount<int64_t>(flag, value());
  else if (is("--batch-size"))
    options.batchSize = parseCount<int32_t>(flag, value());
  else if (is("--no-shuffle"))
    options.shuffle = !present();
  else if (is("--bench"))
    options.bench = present();
  else if (is("--json"))
    options.bench = options.json = present();
  else if (is("--profile"))
    options.profile = present();
  else if (is("--trace"))
    options.trace = value();
  else if (is("--version"))
    options.version = present();
  else if (is("--help") || is("-h"))
    options.help = present();
  else
    throw UsageError("unknown flag '", flag, "'", didYouMean(flag, known));
}

} // namespace

/// What is written would replace the other file. Only a checkpoint is meant to be replaced.
static void requireDifferentFiles(const Options &options) {
  namespace fs = std::filesystem;
  std::vector<std::pair<const char *, fs::path>> seen;
  auto note = [&](const char *role, const std::optional<std::string> &name) {
    std::error_code error;
    if (!name || fs::is_other(*name, error))
      return;
    fs::path path = fs::weakly_canonical(fs::absolute(*name, error), error);
    for (const auto &[otherRole, other] : seen)
      if (!path.empty() && path == other)
        throw UsageError(otherRole, " and ", role, " are the same file, '", *name, "'");
    seen.emplace_back(role, path);
  };
  note("the library", options.library);
  note("--inputs", options.inputs);
  note("--outputs", options.outputs);
  note("--trace", options.trace);
  size_t others = seen.size();
  note("--load", options.load);
  seen.resize(others);
  note("--save", options.save);
}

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
  if (options.help || options.version)
    return options;
  if (options.library.empty())
    throw UsageError("no library was given");
  requireDifferentFiles(options);
  options.profile |= options.trace.has_value();
  options.bench |= options.profile;
  if (options.trains() && (options.repeat || options.bench))
    throw UsageError(
        options.profile ? "--profile"
        : options.bench ? "--bench"
                        : "--repeat",
        " passes the arrays whole, so it cannot go with --epochs, --steps or --batch-size");
  return options;
}

} // namespace doppio::run
