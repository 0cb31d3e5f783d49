// A convolution as three steps: map the tiles of the input, multiply them by the mapped filter with
// one matrix product for each position in a tile, and map the products back. The filter's gradient
// is the same sum, solved for the filter.

#include "ir/Gpu.h"
#include "ir/Margins.h"
#include "ir/Tiling.h"
#include "passes/Passes.h"
#include "passes/Remarks.h"
#include "passes/Rewriting.h"
#include "passes/layout/Bilinear.h"
#include "passes/layout/Panels.h"

#include <cmath>

using namespace mlir;
using namespace doppio::net;

namespace doppio {
#define GEN_PASS_DEF_WINOGRAD
#include "passes/Passes.h.inc"

namespace {

/// A convolution over two axes, or over one behind an axis of size 1, with its padding taken off.
struct Convolution {
  Value input;
  Size batch;
  ConvolutionAxis down, across;
  int64_t channels, filters;
};

struct Algorithm {
  Bilinear down, across;

  int64_t products() const { return down.products() * across.products(); }
  Shape tilesOf(const Convolution &conv) const {
    return {ceilDiv(conv.down.outputs, down.outputs()),
            ceilDiv(conv.across.outputs, across.outputs())};
  }
};

struct Choice {
  Convolution conv;
  Algorithm algorithm;
};

/// Where the filter comes from or goes to.
enum class Filter : uint8_t { Constant, Variable, Gradient };

} // namespace

/// Why there are no tiles for `op`, whatever they would cost; or null.
template <typename Op>
static const char *findObstacle(Op op, Value filter) {
  Ints window = toInts(shapeOf(filter));
  if (isForGpu(op))
    return "tiles are for CPUs only";
  if (elementOf(filter) != Element::F32)
    return "its elements are not f32";
  if (op.getGroups() != 1)
    return "it has several groups";
  if (op.getStrides().size() > 2)
    return "it has more than two spatial axes";
  if (product(toShape(op.getDilations())) != 1)
    return "it is dilated";
  if (llvm::is_contained(window, 0))
    return "its filter is empty";
  for (auto [taps, stride] : llvm::zip(window, op.getStrides()))
    if (taps > kMostTileSide || stride > kMostTileSide)
      return "its window or its stride is larger than any tile";
  return nullptr;
}

template <typename Op>
static Convolution describe(Op op, Value filter, Value output) {
  Ints window = toInts(shapeOf(filter));
  size_t axes = op.getStrides().size();
  auto [input, before] = Unpadded::of(op.getInput());
  SmallVector<ConvolutionAxis, 2> all(2 - axes, {1, 1, 1, 1, 0});
  for (auto [axis, stride] : llvm::enumerate(op.getStrides()))
    all.push_back({shapeOf(input)[axis + 1], shapeOf(output)[axis + 1], window[axis], stride,
                   before[axis + 1]});
  return {input, shapeOf(input).front(), all[0], all[1], window[axes], window.back()};
}

namespace {
/// Times, in that of one multiply-add of vectors. The figures are rounded from measurements.
struct Costs {
  Costs(const Convolution &conv, Filter filter, CpuAttr cpu)
      : conv(conv), filter(filter), lanes(static_cast<double>(lanesOf(cpu, Element::F32))) {}

  double vectors(int64_t count) const { return std::ceil(static_cast<double>(count) / lanes); }

  /// `count` products of `rows` by `depth` and `depth` by all filters. Weights come from the
  /// memory, mostly while other work goes on.
  double ofProducts(double count, double rows, double depth) const {
    constexpr double kTileSetUp = 4, kFetch = 1.25;
    double work = count * std::max(rows, 4.0) * (depth + kTileSetUp) * vectors(conv.filters);
    double fetch = count * depth * static_cast<double>(conv.filters) * kFetch;
    return std::max(work, fetch) + std::min(work, fetch) / 4;
  }

  double direct() const {
    return ofProducts(1, (conv.batch * conv.down.outputs * conv.across.outputs).estimate(),
                      static_cast<double>(conv.down.taps * conv.across.taps * conv.channels));
  }

  double of(const Algorithm &algorithm) const {
    // For each float of a mapped tile: its share of the map, a store and a load.
    constexpr double kMap = 1, kMapFilter = 2.5;
    auto count = static_cast<double>(algorithm.products());
    auto channels = static_cast<double>(conv.channels), filters = static_cast<double>(conv.filters);
    double tiles = (conv.batch * product(algorithm.tilesOf(conv))).estimate();
    return ofProducts(count, tiles, channels) +
           count * tiles * (vectors(conv.channels) + vectors(conv.filters)) * lanes * kMap +
           (filter == Filter::Constant ? 0 : count * channels * filters * kMapFilter);
  }

  const Convolution &conv;
  Filter filter;
  double lanes;
};
} // namespace

/// The cheapest, and how many times as fast as the plain sum it is. A mapped filter is larger, so a
/// larger tile must gain a little more.
static std::pair<std::optional<Algorithm>, double> findBest(const Convolution &conv, Filter filter,
                                                            CpuAttr cpu) {
  constexpr double kPriceOfGrowth = 0.08;
  Costs costs(conv, filter, cpu);
  double least = INFINITY;
  std::optional<Algorithm> best;
  for (const Bilinear &down : algorithmsFor(conv.down))
    for (const Bilinear &across : algorithmsFor(conv.across)) {
      Algorithm candidate{down, across};
      double growth = static_cast<double>(candidate.products()) /
                      static_cast<double>(conv.down.taps * conv.across.taps);
      double cost = costs.of(candidate) * std::pow(growth, kPriceOfGrowth);
      if (cost < least) {
        least = cost;
        best = candidate;
      }
    }
  return {best, costs.direct() / least};
}

/// Nothing, unless an algorithm is clearly faster than the plain sum. With `explainsRefusal`, a
/// remark says why there is none.
template <typename Op>
static std::optional<Choice> choose(Op op, bool explainsRefusal = false) {
  constexpr double kLeastGain = 1.15;
  Value filter = op, output = op;
  Filter kind = Filter::Gradient;
  if constexpr (std::is_same_v<Op, ConvOp>) {
    filter = op.getFilter();
    kind = willFold(filter) ? Filter::Constant : Filter::Variable;
  } else {
    output = op.getOutput();
  }
  StringRef subject = kind == Filter::Gradient ? "the filter's gradient" : "the convolution";
  auto decline = [&](const char *text, const auto &...arguments) {
    if (explainsRefusal)
      remarkMissed(Decision::Winograd, op, text, subject, arguments...);
    return std::nullopt;
  };
  if (const char *obstacle = findObstacle(op, filter))
    return decline("{0} stays a plain sum: {1}", obstacle);
  Convolution conv = describe(op, filter, output);
  auto [best, gain] = findBest(conv, kind, targetOf(op));
  if (!best)
    return decline("{0} stays a plain sum: no tile for its window is accurate enough");
  std::string tile = llvm::formatv("F({0}x{1}, {2}x{3})", best->down.outputs(),
                                   best->across.outputs(), conv.down.taps, conv.across.taps);
  if (gain <= kLeastGain)
    return decline("{0} stays a plain sum: the best tile, {1}, is estimated at "
                   "{2:F2} times its speed, and needs {3:F2}",
                   tile, gain, kLeastGain);
  remarkPassed(Decision::Winograd, op,
               "{0} runs as {1}, estimated at {2:F2} times the plain sum's speed", subject, tile,
               gain);
  return Choice{conv, *best};
}

static Tensor toTiles(const Tensor &image, const Matrix &down, const Matrix &across,
                      ArrayRef<Size> tiles, ArrayRef<int64_t> steps,
                      ArrayRef<int64_t> before = {0, 0}) {
  Builder &builder = image.builder();
  TensorSpec spec = image.spec();
  llvm::copy(tiles, spec.shape.end() - 3);
  spec.shape.insert(spec.shape.begin(), down.rows * across.rows);
  return builder.create("to_tiles", image,
                        {{"down", down.toAttribute(builder.context())},
                         {"across", across.toAttribute(builder.context())},
                         {"steps", builder.opBuilder().getDenseI64ArrayAttr(steps)},
                         {"before", builder.opBuilder().getDenseI64ArrayAttr(before)}},
                        spec);
}

static Tensor fromTiles(const Tensor &tiles, const Matrix &down, const Matrix &across,
                        ArrayRef<Size> shape) {
  Builder &builder = tiles.builder();
  return builder.create("from_tiles", tiles,
                        {{"down", down.toAttribute(builder.context())},
                         {"across", across.toAttribute(builder.context())}},
                        TensorSpec{tiles.element(), Shape(shape)});
}

/// `[products, tiles, channels]`. A convolution and its filter's gradient share it.
static Tensor mapInput(Builder &builder, const Convolution &conv, const Algorithm &algorithm) {
  const auto &[down, across] = algorithm;
  Tensor image = retyped(builder.wrap(conv.input),
                         {conv.batch, conv.down.inputs, conv.across.inputs, conv.channels});
  Shape tiles = algorithm.tilesOf(conv);
  return retyped(toTiles(image, down.input, across.input, tiles, {down.step, across.step},
                         {down.before, across.before}),
                 {algorithm.products(), conv.batch * product(tiles), conv.channels});
}

/// `panels` is `[products, P, ..., width]`.
static Tensor multiply(const Tensor &lhs, const Tensor &panels, int64_t width, int64_t columns) {
  Shape shape{lhs.size(0), ceilDiv(columns, width), lhs.size(2), width};
  return lhs.builder().create("packed_matmul", {lhs, retyped(panels, shape)}, {},
                              TensorSpec{lhs.element(), {lhs.size(0), lhs.size(1), columns}});
}

static Tensor convolve(ConvOp op, Builder &builder) {
  std::optional<Choice> choice = choose(op);
  if (!choice)
    return {};
  const auto &[conv, algorithm] = *choice;
  const auto &[down, across] = algorithm;
  Tensor x = mapInput(builder, conv, algorithm);
  int64_t width = choosePanelWidth(targetOf(op), x.element(), x.size(1), conv.filters);
  // The filter is cut into panels first, while it is small.
  Tensor cut = moveAxis(cutColumns(builder.wrap(op.getFilter()), width), -2, -3);
  Size perTap = product(ArrayRef(cut.spec().shape).take_back(3));
  Tensor panels = toTiles(reshape(cut, {conv.down.taps, conv.across.taps, perTap}), down.filter,
                          across.filter, {1, 1}, {1, 1});
  Shape tiles = algorithm.tilesOf(conv);
  Tensor products = retyped(multiply(x, panels, width, conv.filters),
                            {x.size(0), conv.batch, tiles[0], tiles[1], conv.filters});
  return withTypeOf(fromTiles(products, down.output, across.output,
                              {conv.batch, conv.down.outputs, conv.across.outputs, conv.filters}),
                    op);
}

static Tensor correlate(ConvFilterOp op, Builder &builder) {
  std::optional<Choice> choice = choose(op);
  if (!choice)
    return {};
  const auto &[conv, algorithm] = *choice;
  const auto &[down, across] = algorithm;
  Tensor x = transposeMatrix(mapInput(builder, conv, algorithm));
  int64_t width = choosePanelWidth(targetOf(op), x.element(), conv.channels, conv.filters);
  Tensor y = retyped(builder.wrap(op.getOutput()),
                     {conv.batch, conv.down.outputs, conv.across.outputs, conv.filters});
  Tensor panels = toTiles(moveAxis(cutColumns(y, width), -2, 0), down.output.transposed(),
                          across.output.transposed(), algorithm.tilesOf(conv),
                          {down.outputs(), across.outputs()});
  Size perTap = Size(conv.channels) * conv.filters;
  Tensor products = reshape(multiply(x, panels, width, conv.filters), {x.size(0), 1, 1, perTap});
  return withTypeOf(fromTiles(products, down.filter.transposed(), across.filter.transposed(),
                              {conv.down.taps, conv.across.taps, perTap}),
                    op);
}

namespace {
struct Winograd : impl::WinogradBase<Winograd> {
  void runOnOperation() override {
    Rules rules;
    rules.add(convolve);
    rules.add(correlate);
    if (failed(rules.apply(getOperation())))
      return signalPassFailure();
    // The rules may try an operation several times, so refusals are explained afterwards.
    auto explain = [](func::FuncOp entry) {
      entry.walk([](Operation *op) {
        TypeSwitch<Operation *>(op).Case<ConvOp, ConvFilterOp>(
            [](auto left) { choose(left, /*explainsRefusal=*/true); });
      });
    };
    if (wantsRemarks(getOperation()) && failed(forEachEntry(getOperation(), explain)))
      signalPassFailure();
  }
};
} // namespace
} // namespace doppio
