#include "tools/driver/draw/Captions.h"

#include "ir/Storage.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/Format.h"

using namespace mlir;

namespace doppio::driver::draw {

/// ` 3×3`
static std::string windowOf(ArrayRef<int64_t> sizes) {
  return " " + llvm::join(llvm::map_range(sizes, llvm::itostr), "×");
}

/// ` stride 2`, or nothing where all are 1.
static std::string setting(StringRef name, ArrayRef<int64_t> values) {
  if (llvm::all_of(values, [](int64_t value) { return value == 1; }))
    return "";
  return " " + name.str() + windowOf(llvm::all_equal(values) ? values.take_front() : values);
}

static std::string stepsOf(auto op) {
  return setting("stride", op.getStrides()) + setting("dilation", op.getDilations());
}

/// The window is what lies between the filter's first `leading` axes and its last two.
static std::string filterOf(Value filter, size_t leading) {
  return windowOf(cast<ShapedType>(filter.getType()).getShape().drop_front(leading).drop_back(2));
}

static std::string settingsOf(Operation *op) {
  using namespace net;
  auto word = [](StringRef text) { return " " + text.str(); };
  return TypeSwitch<Operation *, std::string>(op)
      .Case<ConvOp, ConvTransposeOp>([](auto conv) {
        return filterOf(conv.getFilter(), 0) + stepsOf(conv) + setting("groups", conv.getGroups());
      })
      .Case([](PackedConvOp conv) { return filterOf(conv.getPanels(), 2) + stepsOf(conv); })
      .Case<ConvFilterOp, PackedConvFilterOp>([](auto conv) { return stepsOf(conv); })
      .Case<UnfoldOp, FoldOp>([](auto map) { return windowOf(map.getWindow()) + stepsOf(map); })
      .Case([&](PoolOp pool) {
        return word(stringifyEnum(pool.getCombine())) + windowOf(pool.getWindow()) + stepsOf(pool);
      })
      .Case<ReduceOp, CumulateOp, ScatterOp>(
          [&](auto fold) { return word(stringifyEnum(fold.getCombine())); })
      .Case([&](CompareOp compare) { return word(stringifyEnum(compare.getPredicate())); })
      .Case([&](ConvertOp convert) { return word(nameOf(elementOf(convert))); })
      .Case([](SoftmaxOp softmax) { return softmax.getLog() ? " log" : ""; })
      .Case([](NormalizeOp normalize) { return normalize.getRms() ? " rms" : ""; })
      .Case<net::CallOp, SplitOp, SumOp>([&](auto named) { return word(named.getName()); })
      .Case([&](BindOp bind) { return word(bind.getSymbol()); })
      .Case([](LoopOp loop) {
        return llvm::formatv("{0}{1} {2} to {3}{4}", loop.getParallel() ? " parallel" : "",
                             loop.getReversed() ? " reversed" : "", loop.getTurn(),
                             loop.getMaxTurns(), loop.getTrips() ? " while carried 0" : "")
            .str();
      })
      .Default([](Operation *) { return ""; });
}

std::string captionOf(Operation *op) { return op->getName().stripDialect().str() + settingsOf(op); }

static std::string typesOf(ValueRange values) {
  return llvm::join(llvm::map_range(values, [](Value value) { return specOf(value).str(); }), ", ");
}

std::string detailOf(Operation *op) {
  std::string text;
  llvm::raw_string_ostream os(text);
  os << op->getName().stripDialect() << '(' << typesOf(op->getOperands()) << ')';
  if (op->getNumResults())
    os << " → " << typesOf(op->getResults());
  for (NamedAttribute attribute : op->getAttrDictionary())
    if (!isa<ElementsAttr>(attribute.getValue()))
      os << ", " << attribute.getName().getValue() << " = " << attribute.getValue();
  return text;
}

std::optional<std::string> literalOf(Operation *op) {
  if (isa<net::IotaOp, net::IsTrainingOp>(op))
    return captionOf(op);
  if (auto sizes = dyn_cast<net::SizesOp>(op))
    return toString(sizes.getValues().getSizes());
  auto constant = dyn_cast<net::ConstantOp>(op);
  auto splat = constant ? dyn_cast<SplatElementsAttr>(constant.getValue()) : nullptr;
  if (!splat)
    return std::nullopt;
  std::string text;
  llvm::raw_string_ostream os(text);
  Element element = elementOf(constant);
  if (isFloat(element))
    os << llvm::format("%.4g", splat.getSplatValue<FloatAttr>().getValueAsDouble());
  else if (element == Element::Bool)
    os << (splat.getSplatValue<bool>() ? "true" : "false");
  else
    splat.getSplatValue<APInt>().print(os, isSigned(element));
  return text;
}

static std::string placeOf(const Size &offset) {
  if (offset == kAtDestination)
    return "at its destination";
  if (offset.isStatic() && offset.value() < 0)
    return llvm::formatv("in slot {0}", slotCode(offset.value()));
  return llvm::formatv("at byte {0} of the arena", offset);
}

std::vector<std::string> placesOf(Operation *op) {
  std::vector<std::string> lines;
  if (auto offsets = op->getAttrOfType<net::SizesAttr>("offsets"))
    for (auto [result, offset] : llvm::zip(op->getResults(), offsets.getSizes()))
      lines.push_back(specOf(result).str() + " " + placeOf(offset));
  return lines;
}

} // namespace doppio::driver::draw
