// What the picture of one entry shows, and the steps that make it readable.

#ifndef DOPPIO_TOOLS_DRIVER_DRAW_GRAPH_H
#define DOPPIO_TOOLS_DRIVER_DRAW_GRAPH_H

#include "ir/Locations.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <vector>

namespace doppio::driver::draw {

/// A tensor that is named in a box, where an edge would only be in the way.
struct Mention {
  enum Kind : uint8_t { Constant, Reads, Writes, Optimizes, Checks, Takes, Gives };

  Kind kind;
  std::string name, type;

  bool operator==(const Mention &) const = default;
};

/// One operation, or one end of a region.
struct Step {
  /// Its place in the program.
  unsigned order;
  /// `conv 3×3 stride 2`, `mul 0.5`
  std::string caption;
  /// For the tooltip: the operation with its types and attributes.
  std::string detail;
  llvm::SmallVector<SourceNode, 1> nodes;
  llvm::SmallVector<Mention, 1> mentions;
  /// Neither elementwise nor a movement.
  bool isAnchor = false;
};

struct Box {
  enum Kind : uint8_t {
    Work,
    /// Work that shares its box with no other.
    Single,
    /// An input, a result or a carried value.
    Port
  };

  Kind kind;
  Phase phase;
  unsigned cluster;
  std::vector<Step> steps;
};

struct Edge {
  unsigned from, to;
  /// Edges that carry one tensor have one number.
  unsigned tensor;
  std::string type;
  bool isScalar;
  /// To the next turn of a loop. All other edges lead to a later box.
  bool isBack = false;
};

struct Cluster {
  enum Kind : uint8_t { Entry, Kernel, Region };

  Kind kind;
  Phase phase;
  unsigned parent;
  llvm::SmallVector<std::string, 2> title;
  std::vector<std::string> details;
};

/// Texts are as the model has them, and not yet safe to write.
struct Graph {
  /// The first is the entry, and each comes behind its parent.
  std::vector<Cluster> clusters;
  std::vector<Box> boxes;
  std::vector<Edge> edges;
};

/// A box for each operation that computes something. Weights, states and constants become mentions.
Graph readGraph(mlir::func::FuncOp entry);

/// Joins the boxes of one node of the model, and chains of elementwise operations.
void joinBoxes(Graph &graph);

/// Drops the boxes that Graphviz could not lay out in useful time, and says so in the title.
void dropExcess(Graph &graph);

/// Replaces long edges and those of hubs by mentions at both ends, numbered from `lastNumber` on.
void cutEdges(Graph &graph, unsigned &lastNumber);

} // namespace doppio::driver::draw

#endif
