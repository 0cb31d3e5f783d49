// A box is only ever joined to its one maker or its one reader. That makes no cycle, and keeps the
// boxes in an order in which edges lead forward.

#include "tools/driver/draw/Graph.h"

#include <numeric>
#include <set>

namespace doppio::driver::draw {
namespace {

/// Each round undoes one more level of diamonds, and real nets have few.
constexpr int kRounds = 6;

class Joiner {
public:
  explicit Joiner(Graph &graph)
      : graph(graph), makers(graph.boxes.size()), readers(graph.boxes.size()),
        owners(graph.boxes.size()) {
    std::iota(owners.begin(), owners.end(), 0);
    for (const Edge &edge : graph.edges) {
      if (edge.isBack)
        continue;
      makers[edge.to].insert(edge.from);
      readers[edge.from].insert(edge.to);
    }
  }

  /// `belong` is given the earlier box and the later.
  void joinWhere(llvm::function_ref<bool(unsigned, unsigned)> belong) {
    auto mayJoin = [&](unsigned first, unsigned second) {
      const Box &a = graph.boxes[first], &b = graph.boxes[second];
      return a.kind == Box::Work && b.kind == Box::Work && a.cluster == b.cluster &&
             a.phase == b.phase && belong(first, second);
    };
    auto all = llvm::seq<unsigned>(graph.boxes.size());
    for (int round = 0; round < kRounds; ++round) {
      for (unsigned box : all)
        if (makers[box].size() == 1 && mayJoin(*makers[box].begin(), box))
          absorb(box, *makers[box].begin());
      for (unsigned box : llvm::reverse(all))
        if (readers[box].size() == 1 && mayJoin(box, *readers[box].begin()))
          absorb(box, *readers[box].begin());
    }
  }

  bool haveOneNode(unsigned first, unsigned second) const {
    auto nodeOf = [&](unsigned box) {
      return llvm::ArrayRef(graph.boxes[box].steps.front().nodes).take_front();
    };
    return !nodeOf(first).empty() && nodeOf(first) == nodeOf(second);
  }

  bool areChained(unsigned first, unsigned second) const {
    return readers[first].size() == 1 && makers[second].size() == 1 &&
           llvm::none_of(graph.boxes[second].steps, [](const Step &step) { return step.isAnchor; });
  }

  bool areInKernel(unsigned box) const {
    return graph.clusters[graph.boxes[box].cluster].kind == Cluster::Kernel;
  }

  /// Takes the absorbed boxes out, and with them the edges within a box and those that repeat.
  void finish() {
    std::vector<unsigned> numbers(graph.boxes.size());
    std::vector<Box> boxes;
    for (auto [number, box] : llvm::enumerate(graph.boxes)) {
      if (owners[number] != number)
        continue;
      numbers[number] = boxes.size();
      llvm::sort(box.steps, [](const Step &a, const Step &b) { return a.order < b.order; });
      boxes.push_back(std::move(box));
    }
    std::set<std::array<unsigned, 3>> seen;
    std::vector<Edge> edges;
    for (Edge &edge : graph.edges) {
      edge.from = numbers[ownerOf(edge.from)];
      edge.to = numbers[ownerOf(edge.to)];
      if ((edge.from != edge.to || edge.isBack) &&
          seen.insert({edge.from, edge.to, edge.tensor}).second)
        edges.push_back(std::move(edge));
    }
    graph.boxes = std::move(boxes);
    graph.edges = std::move(edges);
  }

private:
  using Neighbours = std::vector<std::set<unsigned>>;

  void absorb(unsigned box, unsigned owner) {
    owners[box] = owner;
    handOver(box, owner, makers, readers);
    handOver(box, owner, readers, makers);
    std::vector<Step> steps = std::move(graph.boxes[box].steps);
    llvm::move(steps, std::back_inserter(graph.boxes[owner].steps));
  }

  static void handOver(unsigned box, unsigned owner, Neighbours &side, Neighbours &opposite) {
    for (unsigned neighbour : std::exchange(side[box], {})) {
      opposite[neighbour].erase(box);
      if (neighbour == owner)
        continue;
      side[owner].insert(neighbour);
      opposite[neighbour].insert(owner);
    }
  }

  unsigned ownerOf(unsigned box) {
    while (owners[box] != box)
      box = owners[box] = owners[owners[box]];
    return box;
  }

  Graph &graph;
  Neighbours makers, readers;
  std::vector<unsigned> owners;
};

} // namespace

void joinBoxes(Graph &graph) {
  Joiner joiner(graph);
  joiner.joinWhere([&](unsigned a, unsigned b) { return joiner.haveOneNode(a, b); });
  joiner.joinWhere(
      [&](unsigned a, unsigned b) { return joiner.areInKernel(a) || joiner.areChained(a, b); });
  joiner.finish();
}

} // namespace doppio::driver::draw
