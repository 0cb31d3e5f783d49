#include "ir/Locations.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace doppio {

namespace {
/// The distinct nodes of some locations, each with its phase.
class NodeSet {
public:
  explicit NodeSet(ArrayRef<Location> locations) {
    for (Location location : locations)
      add(location, Phase::Forward);
  }

  auto begin() const { return nodes.begin(); }
  auto end() const { return nodes.end(); }

private:
  void add(Location location, Phase phase) {
    if (auto name = dyn_cast<NameLoc>(location); name && isa<NameLoc>(name.getChildLoc()))
      nodes.insert({name, phase});
    auto fused = dyn_cast<FusedLoc>(location);
    if (!fused)
      return;
    if (auto mark = dyn_cast_or_null<StringAttr>(fused.getMetadata()))
      for (Phase later : {Phase::Backward, Phase::Update})
        if (mark == nameOf(later))
          phase = later;
    for (Location part : fused.getLocations())
      add(part, phase);
  }

  llvm::SmallSetVector<std::pair<NameLoc, Phase>, 8> nodes;
};
} // namespace

StringRef nameOf(Phase phase) {
  return phase == Phase::Forward ? "forward" : phase == Phase::Backward ? "backward" : "update";
}

Location nodeLocation(MLIRContext *context, StringRef name, StringRef type, StringRef modulePath) {
  Location location = UnknownLoc::get(context);
  if (!modulePath.empty())
    location = NameLoc::get(StringAttr::get(context, modulePath));
  for (StringRef text : {type, name})
    location = NameLoc::get(StringAttr::get(context, text), location);
  return location;
}

static Location marked(Location node, Phase phase) {
  MLIRContext *context = node.getContext();
  return phase == Phase::Forward
             ? node
             : FusedLoc::get(node, StringAttr::get(context, nameOf(phase)), context);
}

Location inPhase(Location location, Phase phase) {
  SmallVector<Location> nodes;
  for (auto [node, before] : NodeSet(location))
    nodes.push_back(marked(node, phase));
  return nodes.empty() ? location : FusedLoc::get(location.getContext(), nodes);
}

Location mergeLocations(MLIRContext *context, ArrayRef<Location> locations) {
  SmallVector<Location> nodes;
  for (auto [node, phase] : NodeSet(locations))
    nodes.push_back(marked(node, phase));
  // Handwritten IR has places in its file instead.
  return nodes.empty() && !locations.empty() ? locations.front() : FusedLoc::get(context, nodes);
}

SmallVector<SourceNode> nodesOf(Location location) {
  SmallVector<SourceNode> nodes;
  for (auto [name, phase] : NodeSet(location)) {
    auto type = cast<NameLoc>(name.getChildLoc());
    auto path = dyn_cast<NameLoc>(type.getChildLoc());
    nodes.push_back({name.getName(), type.getName(), path ? path.getName().getValue() : "", phase});
  }
  return nodes;
}

Phase phaseOf(Location location) {
  Phase latest = Phase::Forward;
  for (auto [node, phase] : NodeSet(location))
    latest = std::max(latest, phase);
  return latest;
}

std::string describeNode(Location location) {
  SmallVector<SourceNode> nodes = nodesOf(location);
  if (nodes.empty())
    return "";
  return llvm::formatv("node '{0}' ({1})", nodes.front().name, nodes.front().type);
}

std::string withNode(Location location, StringRef message) {
  std::string node = describeNode(location);
  return node.empty() ? message.str() : node + ": " + message.str();
}

} // namespace doppio
