#include "tools/driver/Listing.h"

#include "ir/Locations.h"
#include "ir/Matrix.h"
#include "ir/Ops.h"
#include "mlir/IR/AsmState.h"
#include "mlir/IR/BuiltinDialect.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "llvm/ADT/StringExtras.h"

#include <map>

using namespace mlir;

namespace doppio::driver {

static constexpr llvm::StringLiteral kMatrixAlias = "matrix";

namespace {
/// Many operations share each of Winograd's matrices, and none parses without them.
struct MatrixAliases : OpAsmDialectInterface {
  using OpAsmDialectInterface::OpAsmDialectInterface;

  AliasResult getAlias(Attribute attribute, raw_ostream &os) const override {
    auto dense = dyn_cast<DenseFPElementsAttr>(attribute);
    if (!dense || dense.isSplat() || !dense.getElementType().isF64() ||
        dense.getType().getRank() != 2 || dense.size() > kMostTileSide * kMostTileSide)
      return AliasResult::NoAlias;
    os << kMatrixAlias;
    return AliasResult::FinalAlias;
  }
};
} // namespace

void prepareListings(MLIRContext &context) {
  context.getLoadedDialect<net::NetDialect>()->addInterfaces<MatrixAliases>();
}

/// A copy in which the weights that are too small to be resources are resources with no data.
static OwningOpRef<ModuleOp> withoutInlineWeights(ModuleOp module) {
  auto &resources = DenseResourceElementsHandle::getManagerInterface(module.getContext());
  auto *entry = resources.getBlobManager().lookup("elided");
  DenseResourceElementsHandle elided =
      entry ? DenseResourceElementsHandle(entry, cast<BuiltinDialect>(resources.getDialect()))
            : resources.insert("elided");
  AttrTypeReplacer replacer;
  replacer.addReplacement([&](DenseElementsAttr dense) -> Attribute {
    if (dense.isSplat() || dense.size() <= kMostPrintedElements ||
        !isa<TensorType>(dense.getType()))
      return dense;
    return DenseResourceElementsAttr::get(dense.getType(), elided);
  });
  OwningOpRef<ModuleOp> copy = module.clone();
  copy->walk([&](Operation *op) {
    if (!isa<net::ToTilesOp, net::FromTilesOp>(op))
      replacer.replaceElementsIn(op);
  });
  return copy;
}

/// As in `conv (Conv in layer1.0), relu (Relu, backward)`.
static std::string describe(ArrayRef<SourceNode> nodes) {
  constexpr size_t kMostNamed = 6;
  std::string text;
  llvm::raw_string_ostream os(text);
  llvm::interleaveComma(nodes.take_front(kMostNamed), os, [&](const SourceNode &node) {
    llvm::printEscapedString(node.name, os);
    os << (node.name.empty() ? "(" : " (");
    llvm::printEscapedString(node.type, os);
    os << (node.modulePath.empty() ? "" : " in ");
    llvm::printEscapedString(node.modulePath, os);
    if (node.phase != Phase::Forward)
      os << ", " << nameOf(node.phase);
    os << ')';
  });
  if (nodes.size() > kMostNamed)
    os << " and " << nodes.size() - kMostNamed << " more";
  return nodes.empty() ? "no node" : text;
}

/// Nodes share their equal constants, and their reads of a state.
static bool belongsToNoNode(Operation &op) {
  return op.hasTrait<OpTrait::ConstantLike>() || op.hasTrait<OpTrait::IsTerminator>() ||
         isa<net::StateOp, net::ReadOp, net::WeightOp>(op);
}

static bool startsSection(Operation &op, Location current) {
  if (isa<net::KernelOp>(op) && !nodesOf(op.getLoc()).empty())
    return true;
  return op.getLoc() != current && nodesOf(op.getLoc()) != nodesOf(current);
}

/// By the number of the line that each stands before.
using Comments = std::map<unsigned, std::string>;

/// A comment holds until the next in its block, and for the blocks inside. In a module, it holds
/// for one definition.
static void addComments(Operation *parent, Location above, const AsmState::LocationMap &places,
                        Comments &comments) {
  for (Region &region : parent->getRegions())
    for (Block &block : region) {
      Location current = above;
      for (Operation &op : block) {
        auto place = places.find(&op);
        if (place == places.end() || belongsToNoNode(op))
          continue;
        if (startsSection(op, current)) {
          auto [line, indent] = place->second;
          comments[line] = std::string(indent, ' ') + "// " + describe(nodesOf(op.getLoc())) + "\n";
        }
        if (!isa<ModuleOp>(parent))
          current = op.getLoc();
        addComments(&op, op.getLoc(), places, comments);
      }
    }
}

/// Gives each row of a matrix's definition a line.
static void appendLine(std::string &text, StringRef line) {
  if (line.starts_with("#") && line.drop_front().starts_with(kMatrixAlias))
    text += llvm::join(llvm::split(line, "], ["), "],\n    [");
  else
    text += line;
  text += '\n';
}

static OpPrintingFlags flagsFor(bool keepWeights) {
  OpPrintingFlags flags;
  flags.printLargeElementsAttrWithHex(kMostTileSide * kMostTileSide);
  if (!keepWeights)
    return flags.elideLargeResourceString(0);
  // In a local scope, MLIR prints no resources.
  return flags.enableDebugInfo().useLocalScope(false);
}

std::string listing(ModuleOp module, bool keepWeights) {
  OwningOpRef<ModuleOp> copy = keepWeights ? nullptr : withoutInlineWeights(module);
  if (copy)
    module = *copy;
  std::string text;
  llvm::raw_string_ostream os(text);
  AsmState::LocationMap places;
  AsmState state(module, flagsFor(keepWeights), &places);
  module->print(os, state);
  if (!StringRef(text).ends_with("\n"))
    os << '\n';

  Comments comments;
  addComments(module, module.getLoc(), places, comments);
  // The weights come last, and are not copied.
  std::string code;
  StringRef rest = text;
  for (unsigned number = 1; !rest.empty() && !rest.starts_with("{-#"); ++number) {
    if (auto comment = comments.find(number); comment != comments.end())
      code += comment->second;
    auto [line, behind] = rest.split('\n');
    appendLine(code, line);
    rest = behind;
  }
  text.replace(0, text.size() - rest.size(), code);
  return text;
}

} // namespace doppio::driver
