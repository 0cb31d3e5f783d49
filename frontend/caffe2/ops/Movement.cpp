// Operators that copy, join, cut and repeat tensors.

#include "frontend/caffe2/Registry.h"
#include "frontend/caffe2/Shapes.h"
#include "frontend/layers/Layers.h"

namespace doppio::frontend::caffe2 {

static int64_t readAxisOrChannels(Node &node) {
  return node.has("axis") ? node.integer("axis") : node.channelsLast() ? 3 : 1;
}

/// Caffe2 reads `add_axis` only beside `axis`.
static bool addsAxis(Node &node) { return node.has("axis") && node.flag("add_axis"); }

static Results concatenate(Node &node) {
  int64_t axis = readAxisOrChannels(node);
  llvm::SmallVector<Tensor> parts = node.inputs();
  Shape sizes;
  for (Tensor &part : parts) {
    if (addsAxis(node))
      part = unsqueeze(part, {axis});
    sizes.push_back(part.size(axis));
  }
  return {concat(parts, axis), node.builder().sizes(sizes, Element::I32)};
}

static Results split(Node &node) {
  Builder &builder = node.builder();
  Tensor x = node.input(0);
  int64_t axis = readAxisOrChannels(node), count = node.numOutputs();
  Shape sizes = node.hasInput(1) ? asCounts(node.integerInput(1), "the sizes of the parts")
                                 : toShape(node.integers("split"));
  if (sizes.empty())
    sizes.assign(count, divideEvenly(builder, x.size(axis), count, "the size along the axis"));
  if (std::ssize(sizes) != count)
    fail("it has {0} outputs, but sizes for {1}", count, sizes.size());

  Shape starts{0};
  for (const Size &size : sizes) {
    builder.require(Predicate::Ge, size, 0, "a part has a negative size");
    starts.push_back(starts.back() + size);
  }
  builder.require(Predicate::Eq, starts.back(), x.size(axis),
                  "the parts " + toString(sizes) + " do not add up to the size along the axis");
  Results results;
  for (auto [start, size] : llvm::zip_first(llvm::drop_end(starts), sizes)) {
    Tensor part = slice(x, axis, start, size);
    results.blobs.emplace_back(addsAxis(node) ? squeeze(part, {axis}) : part);
  }
  return results;
}

/// -1 is the end itself, and not the last element. Every bound of an empty axis is 0.
static Size resolveBound(Builder &builder, const Size &bound, const Size &size) {
  Size resolved = bound + (1 - isAtLeast(bound, 0)) * (size + 1);
  builder.require(Predicate::Ge, resolved * min(size, 1), 0,
                  "a bound lies before the first element");
  return builder.provesAtLeast(resolved, 0) ? min(resolved, size) : min(max(resolved, 0), size);
}

static Tensor sliceAxes(Node &node) {
  Builder &builder = node.builder();
  Tensor x = node.input(0);
  bool fromInputs = node.hasInput(1);
  Shape starts =
      fromInputs ? asSizes(node.integerInput(1), "the starts") : toShape(node.integers("starts"));
  Shape ends =
      fromInputs ? asSizes(node.integerInput(2), "the ends") : toShape(node.integers("ends"));
  if (starts.size() != ends.size() || std::ssize(starts) > x.rank())
    fail("the starts {0} and the ends {1} do not fit an input of rank {2}", toString(starts),
         toString(ends), x.rank());
  for (int64_t axis = 0; axis < std::ssize(starts); ++axis) {
    Size start = resolveBound(builder, starts[axis], x.size(axis));
    Size end = resolveBound(builder, ends[axis], x.size(axis));
    builder.require(Predicate::Ge, end, start, "the slice ends before it starts");
    x = slice(x, axis, start, end - start);
  }
  return x;
}

static Tensor transposeAxes(Node &node) {
  Tensor x = node.input(0);
  Ints axes = node.integers("axes");
  if (axes.empty())
    axes = llvm::to_vector<4>(llvm::reverse(axisRange(0, x.rank())));
  return transpose(x, axes);
}

static Tensor expand(Node &node) {
  Tensor x = node.input(0);
  Tensor given = node.integerInput(1);
  std::optional<Shape> known = tryEvaluateSizes(given);
  Shape wanted = known ? *known : asCounts(select(equal(given, -1), 1, given), "the shape");
  llvm::replace(wanted, Size(-1), Size(1));
  return broadcastTo(x, broadcastShapes(node.builder(), x.shape(), wanted));
}

static Tensor tileAxis(Node &node) {
  Tensor x = node.input(0);
  int64_t axis = node.hasInput(2)
                     ? evaluate(asScalar(node.integerInput(2), "the axis"), "the axis").getInt(0)
                     : node.integer("axis", 0);
  Shape counts(x.rank(), 1);
  counts[x.axis(axis)] = node.hasInput(1) ? asCount(node.integerInput(1), "the number of tiles")
                                          : node.count("tiles", 0, 1);
  return tile(x, counts);
}

static Tensor tileAllAxes(Node &node) {
  Tensor x = node.input(0);
  return tile(
      x, asCounts(withElements(node.integerInput(1), {x.rank()}, "the repeats"), "the repeats"));
}

void addMovement(Registry &ops) {
  // Devices, and whether memory is shared, mean nothing to values.
  for (const char *type : {"Copy", "Alias", "EnsureDense", "EnsureCPUOutput", "CopyCPUToGPU",
                           "CopyGPUToCPU", "CopyFromCPUInput"})
    ops.add(type, [](Node &node) { return node.input(0); });
  ops.add("CopyOnDeviceLike", "input like", [](Node &node) { return node.input(0); });
  ops.add("StopGradient", [](Node &node) { return stopGradient(node.input(0)); });
  for (llvm::StringRef prefix : {"", "Depth"}) {
    ops.add(prefix + "Concat", "input+", concatenate);
    ops.add(prefix + "Split", "input sizes?", split);
  }
  ops.add("Slice", "input starts? ends?", sliceAxes);
  ops.add("Transpose", transposeAxes);
  ops.add("Expand", "input shape", expand);
  ops.add("Tile", "input tiles? axis?", tileAxis);
  ops.add("NumpyTile", "input repeats", tileAllAxes);
}

} // namespace doppio::frontend::caffe2
