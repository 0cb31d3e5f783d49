#include "tools/driver/draw/Dot.h"

#include "tools/driver/draw/Labels.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace doppio::driver::draw {
namespace {

/// Graphviz's rounds for straightening edges. Each costs in proportion to the graph.
constexpr double kMaxRounds = 1500;

/// Without `newrank`, Graphviz ranks each cluster by itself, so edges may lead upward or the layout
/// fail. `mclimit` bounds its search for fewer crossings.
constexpr StringLiteral kPreamble = R"(digraph doppio {
graph [fontname="Helvetica" fontsize=11 fontcolor="#1c2126" labelloc=t labeljust=l nodesep=0.2
       ranksep=0.18 pad=0.1 mclimit=0.5 newrank=true]
node [fontname="Helvetica" fontsize=11 fontcolor="#1c2126" shape=box style="filled,rounded"
      width=0 height=0 margin="0.07,0.03" penwidth=0.8]
edge [fontname="Helvetica" fontsize=9 fontcolor="#3b434b" arrowsize=0.6 penwidth=0.9]
)";

class EntryWriter {
public:
  EntryWriter(const Graph &graph, size_t number, Dot &dot)
      : graph(graph), number(number), dot(dot), os(dot.text), boxes(graph.clusters.size()),
        children(graph.clusters.size()) {
    for (auto [box, content] : enumerate(graph.boxes))
      boxes[content.cluster].push_back(box);
    for (unsigned cluster : reverse(seq<unsigned>(1, graph.clusters.size())))
      if (!boxes[cluster].empty() || !children[cluster].empty())
        children[graph.clusters[cluster].parent].push_back(cluster);
  }

  void write() {
    writeCluster(0);
    MapVector<std::pair<unsigned, unsigned>, SmallVector<const Edge *, 1>> bundles;
    for (const Edge &edge : graph.edges)
      bundles[{edge.from, edge.to}].push_back(&edge);
    for (const auto &bundle : bundles)
      writeEdge(bundle.second);
  }

private:
  std::string nameOfBox(unsigned box) const { return formatv("box_{0}_{1}", number, box); }

  void writeCluster(unsigned index) {
    const Cluster &cluster = graph.clusters[index];
    std::string name = formatv("cluster_{0}_{1}", number, index);
    dot.tooltips[name] = tooltipOf(cluster);
    os << "subgraph " << name << " {\ngraph [label=" << labelOf(cluster);
    if (cluster.kind == Cluster::Entry)
      os << R"( class=entry style=rounded color="#b8bfc6" fontsize=16 margin=12)";
    else if (cluster.kind == Cluster::Kernel)
      os << R"( class=kernel style="filled,rounded" color="#cfd4d9" fillcolor="#f1f3f5")"
         << " penwidth=1 fontsize=9 margin=5";
    else
      os << formatv(R"( class=region style=rounded color="{0}" penwidth=2 fontsize=12 margin=10)",
                    coloursOf(cluster.phase).line);
    os << "]\n";
    for (unsigned box : boxes[index])
      writeBox(box);
    for (unsigned child : reverse(children[index]))
      writeCluster(child);
    os << "}\n";
  }

  void writeBox(unsigned index) {
    const Box &box = graph.boxes[index];
    Colours colours = coloursOf(box.phase);
    dot.tooltips[nameOfBox(index)] = tooltipOf(box);
    os << formatv(R"({0} [label={1} class={2} color="{3}" )", nameOfBox(index), labelOf(box),
                  nameOf(box.phase), colours.line);
    if (box.kind == Box::Port)
      os << "style=filled fillcolor=white penwidth=1.6]\n";
    else
      os << "fillcolor=\"" << colours.fill << "\"]\n";
  }

  void writeEdge(ArrayRef<const Edge *> bundle) {
    const Edge &edge = *bundle.front();
    const Box &maker = graph.boxes[edge.from];
    // The weight holds the boxes of a kernel or a loop together.
    bool isInner = maker.cluster && maker.cluster == graph.boxes[edge.to].cluster;
    // Written from the top down like all others, an edge to the next turn leaves the rows alone.
    os << formatv(R"({0} -> {1} [label={2} color="{3}" weight={4}{5}])",
                  nameOfBox(edge.isBack ? edge.to : edge.from),
                  nameOfBox(edge.isBack ? edge.from : edge.to), labelOf(bundle),
                  coloursOf(maker.phase).line, isInner ? 4 : 1,
                  edge.isBack ? " dir=back style=dashed" : "")
       << '\n';
  }

  const Graph &graph;
  size_t number;
  Dot &dot;
  raw_string_ostream os;
  /// Of each cluster. The children are those that hold a box, last first.
  std::vector<SmallVector<unsigned>> boxes, children;
};

} // namespace

Dot writeDot(ArrayRef<Graph> entries) {
  Dot dot{kPreamble.str()};
  size_t boxes = 1;
  for (auto [number, graph] : enumerate(entries)) {
    EntryWriter(graph, number, dot).write();
    boxes += graph.boxes.size();
  }
  dot.text += formatv("nslimit={0:f3}\n", kMaxRounds / static_cast<double>(boxes));
  dot.text += "label=" + legendOf(entries) + "\n}\n";
  return dot;
}

} // namespace doppio::driver::draw
