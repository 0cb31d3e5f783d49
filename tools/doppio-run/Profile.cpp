#include "tools/doppio-run/Profile.h"

#include "tools/doppio-run/Text.h"
#include "tools/io/AtomicFile.h"
#include "tools/io/Utf8.h"

#include <algorithm>
#include <iomanip>
#include <set>
#include <sstream>

namespace doppio::run {
namespace {

/// `packed_conv.add.relu` for `kernel.packed_conv.add.relu.of.conv1`.
std::string_view operationsOf(std::string_view name) {
  constexpr std::string_view prefix = "kernel.";
  if (name.starts_with(prefix))
    name.remove_prefix(prefix.size());
  return name.substr(0, name.find(".of."));
}

/// That of the first node, for which the kernel does most of its work.
std::string_view phaseOf(const char *nodes) { return *nodes ? nodes : "other"; }

/// `[backward] conv1 (Conv in layer1.0), bn1, relu and 2 more`
std::string describeNodes(const char *text, size_t mostShown) {
  std::vector<Node> nodes = readNodes(text);
  std::ostringstream line;
  std::string_view phase = "forward";
  for (size_t i = 0; i < nodes.size() && i < mostShown; ++i) {
    const Node &node = nodes[i];
    line << (i ? ", " : "");
    if (node.phase != phase)
      line << '[' << (phase = node.phase) << "] ";
    line << node.name;
    if (i == 0)
      line << " (" << node.type << (node.modulePath.empty() ? "" : " in ") << node.modulePath
           << ')';
  }
  if (nodes.size() > mostShown)
    line << " and " << nodes.size() - mostShown << " more";
  return io::printable(line.str());
}

std::string nodesAsJson(const char *text) {
  std::ostringstream json;
  const char *separator = "";
  for (const Node &node : readNodes(text)) {
    json << separator << "{\"name\": " << jsonString(node.name)
         << ", \"type\": " << jsonString(node.type)
         << ", \"module\": " << jsonString(node.modulePath)
         << ", \"phase\": " << jsonString(node.phase) << '}';
    separator = ", ";
  }
  return '[' + json.str() + ']';
}

double gigaflopsPerSecond(double flops, double ms) { return ms > 0 ? flops / ms / 1e6 : 0; }

std::string withDecimals(double value, int decimals) {
  std::ostringstream text;
  text << std::fixed << std::setprecision(decimals) << value;
  return text.str();
}

/// Only where there is more than a forward pass.
void printPhases(std::ostream &out, std::span<const KernelTime> kernels, double callMs) {
  std::string line;
  bool trains = false;
  for (std::string_view phase : {"forward", "backward", "update"}) {
    double ms = 0;
    for (const KernelTime &kernel : kernels)
      ms += phaseOf(kernel.nodes) == phase ? kernel.ms : 0;
    trains |= phase != "forward" && ms > 0;
    line.append(line.empty() ? "  " : ", ").append(phase).append(" ");
    line.append(withDecimals(100 * ms / callMs, 1)).append("%");
  }
  if (trains)
    out << line << '\n';
}

} // namespace

void printProfile(std::ostream &out, std::span<const KernelTime> kernels, double callMs) {
  constexpr size_t mostNodes = 3;
  double flops = 0, outsideMs = callMs;
  size_t width = std::string_view("kernel").size();
  for (const KernelTime &kernel : kernels) {
    flops += kernel.flops;
    outsideMs -= kernel.ms;
    width = std::max(width, operationsOf(kernel.name).size() + kernel.inParallelLoop);
  }
  bool isShort = callMs < 1;
  out << "  " << withDecimals(flops / (isShort ? 1e6 : 1e9), 3) << (isShort ? " MFLOP" : " GFLOP")
      << " in a call, at " << withDecimals(gigaflopsPerSecond(flops, callMs), 1) << " GFLOP/s\n";
  printPhases(out, kernels, callMs);

  auto printRow = [&](const auto &share, const auto &time, const auto &calls, const auto &speed,
                      std::string name, const std::string &nodes) {
    if (!nodes.empty())
      name.resize(width + 2, ' ');
    out << std::setw(6) << share << std::setw(11) << time << std::setw(8) << calls << std::setw(9)
        << speed << "  " << name << nodes << '\n';
  };
  auto share = [&](double ms) { return withDecimals(100 * ms / callMs, 1) + '%'; };
  auto time = [&](double ms) { return withDecimals(isShort ? 1000 * ms : ms, isShort ? 2 : 3); };
  out << '\n';
  printRow("share", isShort ? "us" : "ms", "calls", "GFLOP/s", "kernel", "nodes");
  for (const KernelTime &kernel : kernels)
    printRow(share(kernel.ms), time(kernel.ms),
             withDecimals(kernel.calls, kernel.calls == int64_t(kernel.calls) ? 0 : 2),
             kernel.flops > 0 ? withDecimals(gigaflopsPerSecond(kernel.flops, kernel.ms), 1) : "",
             std::string(operationsOf(kernel.name)) + (kernel.inParallelLoop ? "*" : ""),
             describeNodes(kernel.nodes, mostNodes));
  printRow(share(outsideMs), time(outsideMs), "", "", "(checks, and profiling itself)", "");
  if (std::ranges::any_of(kernels, &KernelTime::inParallelLoop))
    out << "\n* in a parallel loop, whose time is divided among its kernels\n";
}

std::string profileAsJson(std::span<const KernelTime> kernels, double callMs) {
  std::ostringstream json;
  const char *separator = "";
  for (const KernelTime &kernel : kernels) {
    json << separator << "{\"name\": " << jsonString(kernel.name) << std::setprecision(6)
         << ", \"ms\": " << kernel.ms << ", \"share\": " << kernel.ms / callMs
         << ", \"gflops_per_s\": " << gigaflopsPerSecond(kernel.flops, kernel.ms)
         << std::setprecision(15) << ", \"calls\": " << kernel.calls
         << ", \"flops\": " << kernel.flops << ", \"in_parallel_loop\": " << std::boolalpha
         << kernel.inParallelLoop << ", \"nodes\": " << nodesAsJson(kernel.nodes) << '}';
    separator = ", ";
  }
  return '[' + json.str() + ']';
}

void writeTrace(const std::string &path, std::string_view title, std::span<const Span> spans) {
  constexpr size_t mostNodes = 20, pieceBytes = 1 << 20;
  io::AtomicFile file(path);
  std::ostringstream json;
  json << std::fixed << std::setprecision(3) << R"({"displayTimeUnit": "ns", "traceEvents": [)"
       << '\n'
       << R"({"ph": "M", "pid": 1, "name": "process_name", "args": {"name": )" << jsonString(title)
       << "}}";
  std::set<size_t> threads;
  for (const Span &span : spans) {
    // A trace takes the thread 0 for the system's idle one.
    size_t thread = span.thread + 1;
    if (threads.insert(thread).second)
      json << ",\n"
           << R"({"ph": "M", "pid": 1, "tid": )" << thread
           << R"(, "name": "thread_name", "args": {"name": ")"
           << (span.thread ? "worker " + std::to_string(span.thread) : "caller") << "\"}}";
    std::string name(operationsOf(span.name));
    if (*span.nodes)
      name.append(" ").append(readNodes(span.nodes).front().name);
    json << ",\n"
         << R"({"ph": "X", "pid": 1, "tid": )" << thread
         << ", \"ts\": " << (span.begin_ns - spans.front().begin_ns) / 1e3
         << ", \"dur\": " << span.duration() / 1e3 << ", \"name\": " << jsonString(name)
         << ", \"cat\": " << jsonString(phaseOf(span.nodes)) << R"(, "args": {"symbol": )"
         << jsonString(span.name)
         << ", \"nodes\": " << jsonString(describeNodes(span.nodes, mostNodes))
         << ", \"flops\": " << span.flops << "}}";
    if (json.view().size() > pieceBytes) {
      file.write(json.view());
      json.str("");
    }
  }
  json << "\n]}\n";
  file.write(json.view());
  file.commit();
}

} // namespace doppio::run
