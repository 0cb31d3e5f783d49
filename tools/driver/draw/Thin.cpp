// Graphviz gives an edge a node of its own in each row that it passes, so long edges cost it more
// than boxes do. They also crowd out what the reader came to see.

#include "tools/driver/draw/Graph.h"
#include "llvm/Support/FormatVariadic.h"

namespace doppio::driver::draw {

constexpr size_t kMaxBoxes = 2000;
/// In rows. A skip connection is part of a net's shape, while what the backward pass reads of the
/// forward pass would run past all that lies between.
constexpr unsigned kMaxSpan = 32, kMaxSpanAcrossPhases = 8, kMaxSpanAtHub = 2;
/// A box with more edges on one side is a hub.
constexpr unsigned kMaxEdges = 10, kMaxEdgesOfScalar = 3;

void dropExcess(Graph &graph) {
  if (graph.boxes.size() <= kMaxBoxes)
    return;
  graph.clusters.front().title.push_back(
      llvm::formatv("only the first {0} of {1} boxes are drawn", kMaxBoxes, graph.boxes.size()));
  graph.boxes.resize(kMaxBoxes);
  llvm::erase_if(graph.edges,
                 [](const Edge &edge) { return std::max(edge.from, edge.to) >= kMaxBoxes; });
}

namespace {

/// The boxes at the far ends of a box's forward edges.
struct Neighbours {
  llvm::SmallVector<unsigned> makers, readers;
};

} // namespace

/// The cluster around `box` that lies directly in the entry, or 0 if there is none.
static unsigned outermostCluster(const Graph &graph, size_t box) {
  unsigned cluster = graph.boxes[box].cluster;
  while (graph.clusters[cluster].parent)
    cluster = graph.clusters[cluster].parent;
  return cluster;
}

/// The backward pass may recompute forward work in its own loops and kernels.
static Phase phaseAround(const Graph &graph, size_t box) {
  return std::max(graph.boxes[box].phase, graph.clusters[outermostCluster(graph, box)].phase);
}

/// The row where each box belongs: as high as it can be, unless lower shortens its edges. A loop or
/// a kernel starts below all that it reads, or what it recomputes would stay by the forward pass.
static std::vector<unsigned> estimateRows(const Graph &graph, llvm::ArrayRef<Neighbours> boxes) {
  std::vector<unsigned> rows(boxes.size());
  for (size_t first = 0, end = 1; first < boxes.size(); first = end++) {
    unsigned cluster = outermostCluster(graph, first), top = 0;
    while (cluster && end < boxes.size() && outermostCluster(graph, end) == cluster)
      ++end;
    for (size_t box : llvm::seq(first, end))
      for (unsigned maker : boxes[box].makers)
        if (maker < first)
          top = std::max(top, rows[maker] + 1);
    for (size_t box : llvm::seq(first, end)) {
      rows[box] = top;
      for (unsigned maker : boxes[box].makers)
        rows[box] = std::max(rows[box], rows[maker] + 1);
    }
  }
  for (size_t box : llvm::reverse(llvm::seq(boxes.size()))) {
    const auto &[makers, readers] = boxes[box];
    if (!readers.empty() && readers.size() >= makers.size())
      rows[box] = rows[*llvm::min_element(
                      readers, [&](unsigned a, unsigned b) { return rows[a] < rows[b]; })] -
                  1;
  }
  return rows;
}

static std::string nameOf(const Box &box) {
  const Step &last = box.steps.back();
  return last.nodes.empty() || last.nodes.front().name.empty() ? last.caption
                                                               : last.nodes.front().name.str();
}

void cutEdges(Graph &graph, unsigned &lastNumber) {
  std::vector<Neighbours> neighbours(graph.boxes.size());
  llvm::DenseMap<unsigned, unsigned> uses;
  for (const Edge &edge : graph.edges) {
    if (edge.isBack)
      continue;
    ++uses[edge.tensor];
    neighbours[edge.to].makers.push_back(edge.from);
    neighbours[edge.from].readers.push_back(edge.to);
  }
  std::vector<unsigned> rows = estimateRows(graph, neighbours);
  std::vector<unsigned> drawnFrom(rows.size()), drawnTo(rows.size());
  auto isDrawn = [&](const Edge &edge) {
    if (edge.isBack)
      return true;
    size_t readers = neighbours[edge.from].readers.size();
    if (edge.isScalar && uses[edge.tensor] > kMaxEdgesOfScalar)
      return false;
    unsigned limit = kMaxSpan;
    if (std::max(readers, neighbours[edge.to].makers.size()) > kMaxEdges)
      limit = kMaxSpanAtHub;
    else if (phaseAround(graph, edge.from) != phaseAround(graph, edge.to))
      limit = kMaxSpanAcrossPhases;
    return rows[edge.to] - rows[edge.from] <= limit &&
           std::max(drawnFrom[edge.from], drawnTo[edge.to]) < kMaxEdges;
  };

  llvm::DenseMap<unsigned, std::string> numbers;
  std::vector<Edge> drawn;
  llvm::stable_sort(graph.edges, [](const Edge &a, const Edge &b) { return a.from < b.from; });
  for (Edge &edge : graph.edges) {
    if (isDrawn(edge)) {
      ++drawnFrom[edge.from];
      ++drawnTo[edge.to];
      drawn.push_back(std::move(edge));
      continue;
    }
    Box &maker = graph.boxes[edge.from];
    std::string &number = numbers[edge.tensor];
    if (number.empty()) {
      number = "#" + std::to_string(++lastNumber);
      maker.steps.back().mentions.push_back({Mention::Gives, number, edge.type});
    }
    graph.boxes[edge.to].steps.back().mentions.push_back(
        {Mention::Takes, number + " " + nameOf(maker), edge.type});
  }
  graph.edges = std::move(drawn);
}

} // namespace doppio::driver::draw
