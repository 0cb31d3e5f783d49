#include "passes/attention/Tiler.h"

#include "passes/Factors.h"

#include <cmath>

using namespace mlir;
using namespace doppio::net;

namespace doppio {

static Shape startsOf(ArrayRef<Span> tile) {
  return llvm::map_to_vector<4>(tile, [](const Span &span) { return span.start; });
}

static Shape countsOf(ArrayRef<Span> tile) {
  return llvm::map_to_vector<4>(tile, [](const Span &span) { return span.count; });
}

static bool isQuadratic(ArrayRef<Span> tile) {
  return llvm::any_of(tile, std::mem_fn(&Span::alongQueries)) &&
         llvm::any_of(tile, std::mem_fn(&Span::alongKeys));
}

/// The elements of `tile`, in `from`, as a tile in `to`. Both shapes have equally many.
static std::optional<Tile> reshapeRun(ArrayRef<Span> tile, ArrayRef<Size> from, ArrayRef<Size> to) {
  Span flat{linearize(startsOf(tile), from), product(countsOf(tile))};
  bool isStarted = false;
  for (auto [span, size] : llvm::zip(tile, from)) {
    if (isStarted && span.count != size)
      return std::nullopt;
    isStarted |= span.count != 1;
    flat.alongQueries |= span.alongQueries;
    flat.alongKeys |= span.alongKeys;
  }
  if (to.size() == 1)
    return Tile{flat};
  // Such as one head's part of a row.
  bool staysInRow = !to.empty() && isStatic({flat.count, to.back()}) && flat.count != 0 &&
                    mod(to.back(), flat.count) == 0 && mod(flat.start, flat.count) == 0;
  if (flat.count != 1 && !staysInRow)
    return std::nullopt;
  Tile result = llvm::map_to_vector<4>(delinearize(flat.start, to),
                                       [](const Size &start) { return Span{start, 1}; });
  if (flat.count != 1)
    result.back() = {result.back().start, flat.count, flat.alongQueries, flat.alongKeys};
  return result;
}

/// Runs of axes with equal products map on their own.
static std::optional<Tile> reshapeTile(ArrayRef<Span> tile, ArrayRef<Size> from,
                                       ArrayRef<Size> to) {
  if (product(countsOf(tile)) == 1)
    return reshapeRun(tile, from, to);
  if (!to.empty() && from.back() == to.back()) {
    std::optional<Tile> rest = reshapeTile(tile.drop_back(), from.drop_back(), to.drop_back());
    if (rest)
      rest->push_back(tile.back());
    return rest;
  }
  for (size_t axes = 1; axes <= from.size() + to.size(); ++axes)
    for (size_t a = axes - std::min(axes, to.size()); a <= std::min(axes, from.size()); ++a) {
      size_t b = axes - a;
      if (product(from.take_front(a)) != product(to.take_front(b)))
        continue;
      std::optional<Tile> first =
          reshapeRun(tile.take_front(a), from.take_front(a), to.take_front(b));
      std::optional<Tile> rest =
          reshapeTile(tile.drop_front(a), from.drop_front(a), to.drop_front(b));
      if (!first || !rest)
        return std::nullopt;
      first->append(*rest);
      return first;
    }
  return std::nullopt;
}

Tensor Tiler::cutBroadcast(BroadcastOp op, const Tile &tile) {
  Shape from = shapeOf(op.getInput()), to = shapeOf(op);
  Tile source(ArrayRef(tile).take_back(from.size()));
  for (auto [span, size, target] : llvm::zip(source, from, ArrayRef(to).take_back(from.size()))) {
    if (size == 1) {
      span = {0, 1};
    } else if (size != target) {
      span.start *= isAtLeast(size, 2);
      span.count = span.count == target ? size : span.count == 1 ? 1 : min(span.count, size);
    }
  }
  return builder.create("broadcast", cut(op.getInput(), source), {},
                        TensorSpec{elementOf(op), countsOf(tile)});
}

Tensor Tiler::cutView(Operation *op, const Tile &tile) {
  if (auto broadcast = dyn_cast<BroadcastOp>(op))
    return cutBroadcast(broadcast, tile);
  if (auto moved = dyn_cast<TransposeOp>(op))
    return transpose(
        cut(moved.getInput(), permute(tile, invertPermutation(moved.getPermutation()))),
        moved.getPermutation());
  if (auto slice = dyn_cast<SliceOp>(op);
      slice && llvm::all_of(slice.getSteps(), [](int64_t step) { return step == 1; })) {
    Tile source = tile;
    for (auto [span, start] : llvm::zip(source, slice.getStarts().getSizes()))
      span.start += start;
    return cut(slice.getInput(), source);
  }
  if (isa<ConvertOp>(op) && isFloat(elementOf(op->getOperand(0))))
    return convert(cut(op->getOperand(0), tile), elementOf(op->getResult(0)));
  if (!isa<ReshapeOp>(op))
    return {};
  // A reshape of what lies in memory is free where it is, and a product reads its slices in place.
  Value input = op->getOperand(0);
  if (!isQuadratic(tile) && !scores.values.contains(input) &&
      !isa_and_nonnull<BroadcastOp, TransposeOp, SliceOp>(input.getDefiningOp()))
    return {};
  std::optional<Tile> source = reshapeTile(tile, shapeOf(op->getResult(0)), shapeOf(input));
  return source ? retyped(cut(input, *source), countsOf(tile)) : Tensor();
}

/// As for a bias that is looked up by the distance of two positions.
Tensor Tiler::cutGather(GatherOp op, const Tile &tile) {
  int64_t axis = op.getAxis(), count = rankOf(op.getIndices());
  Tile table(ArrayRef(tile).take_front(axis));
  table.push_back({0, shapeOf(op.getInput())[axis]});
  llvm::append_range(table, ArrayRef(tile).drop_front(axis + count));
  Tensor input = cut(op.getInput(), table);
  Tensor indices = cut(op.getIndices(), Tile(ArrayRef(tile).slice(axis, count)));
  return builder.create("gather", {input, indices}, op->getAttrDictionary().getValue());
}

/// A product that reads `b` where it lies, in the order of its memory.
static Tensor dotProducts(const Tensor &a, const Tensor &b, bool sumsAlongRows) {
  Tensor rows = widened(a);
  Tensor total = sumsAlongRows ? sum(unsqueeze(rows, -2) * widened(transposeMatrix(b)), -1)
                               : sum(unsqueeze(rows, -1) * widened(b), -2);
  return convert(reshape(total, {a.size(0), b.size(1)}), a.element());
}

Tensor Tiler::cutProduct(MatMulOp op, const Tile &tile, const Span &summed) {
  Tile left = tile, right(ArrayRef(tile).take_back(rankOf(op.getRhs())));
  left.back() = right[right.size() - 2] = summed;
  // Exporters scale the queries and the keys, which would copy the keys.
  Scaled lhs = withoutFactors(op.getLhs()), rhs = withoutFactors(op.getRhs());
  double factor = lhs.factor * rhs.factor;
  if (bytesOf(elementOf(op)) < 4 || !std::isnormal(static_cast<float>(factor))) {
    lhs = {op.getLhs()};
    rhs = {op.getRhs()};
    factor = 1;
  }
  Tensor a = cut(lhs.value, left), b = cut(rhs.value, right), c;
  if (boundsOf(a.size(-2)).high <= kFewQueries && a.numElements() == a.size(-2) * a.size(-1))
    c = retyped(dotProducts(asMatrix(a), asMatrix(b), !summed.alongKeys), countsOf(tile));
  else
    c = builder.create("matmul", {a, b});
  return factor == 1 ? c : c * factor;
}

/// A tile is in the cache, where storing the powers costs less than computing them twice.
static Tensor spellOutSoftmax(const Tensor &input) {
  Tensor x = widened(input), e = exp(x - reduce(Combine::Max, x, -1));
  return convert(e * (1 / sum(e, -1)), input.element());
}

Tensor Tiler::compute(Operation *op, const Tile &tile) {
  if (auto product = dyn_cast<MatMulOp>(op))
    return cutProduct(product, tile, {0, shapeOf(product.getLhs()).back()});
  if (auto gather = dyn_cast<GatherOp>(op))
    return cutGather(gather, tile);
  if (Scaled scaled = withoutFactors(op->getResult(0));
      isa<DivOp>(op) && scaled.value != op->getResult(0) && bytesOf(elementOf(scaled.value)) >= 4 &&
      std::isnormal(static_cast<float>(scaled.factor)))
    return cut(scaled.value, tile) * scaled.factor;
  Tile source = tile;
  if (isa<SoftmaxOp, ReduceOp>(op) && keepsRowsApart(op) &&
      tile.back().count == shapeOf(op->getResult(0)).back())
    source.back() = {0, shapeOf(op->getOperand(0)).back(), false, /*alongKeys=*/true};
  else if (!isElementwise(op))
    return {};
  Tensors operands;
  for (Value operand : op->getOperands())
    operands.push_back(cut(operand, source));
  if (auto softmax = dyn_cast<SoftmaxOp>(op); softmax && !softmax.getLog())
    return spellOutSoftmax(operands.front());
  return builder.create(op->getName().stripDialect(), operands, op->getAttrDictionary().getValue(),
                        TensorSpec{elementOf(op->getResult(0)), countsOf(tile)});
}

Tensor Tiler::cut(Value value, const Tile &tile) {
  for (const auto &[other, part] : made[value])
    if (other == tile)
      return part;
  Location location = builder.location();
  Tensor part;
  if (Operation *op = value.getDefiningOp()) {
    builder.setLocation(op->getLoc());
    part = cutView(op, tile);
    if (!part && (isQuadratic(tile) || scores.values.contains(value)))
      part = compute(op, tile);
  }
  builder.setLocation(location);
  if (!part)
    part = stridedSlice(builder.wrap(value), startsOf(tile), Ints(tile.size(), 1), countsOf(tile));
  made[value].emplace_back(tile, part);
  return part;
}

Tensor Tiler::partOf(const Sink &sink) {
  MatMulOp op = sink.op;
  builder.setLocation(op.getLoc());
  Shape shape = shapeOf(op);
  Tile tile;
  for (const Size &position : delinearize(head, ArrayRef(shape).drop_back(2)))
    tile.push_back({position, 1});
  Span rows{0, shape[shape.size() - 2]}, columns{0, shape.back()}, summed = queries;
  if (!sink.sumsQueries) {
    rows = queries;
    summed = {0, shapeOf(op.getLhs()).back(), false, /*alongKeys=*/true};
  } else {
    (sink.operand == 0 ? rows : columns).alongKeys = true;
  }
  tile.append({rows, columns});
  return retyped(cutProduct(op, tile, summed), {rows.count, columns.count});
}

} // namespace doppio
