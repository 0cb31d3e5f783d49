// Operators that repeat a tensor, or move blocks between its spatial axes and its channels.

#include "frontend/layers/Layers.h"
#include "frontend/layers/Sizes.h"
#include "frontend/onnx/Operators.h"
#include "frontend/onnx/ops/WindowAttributes.h"

namespace doppio::frontend::onnx {

static Tensor importExpand(Node &node) {
  Tensor x = node.input(0);
  Shape shape = readSizes(node.input(1, "shape"), "the shape");
  return broadcastTo(x, broadcastShapes(node.builder(), x.shape(), shape));
}

static Tensor importTile(Node &node) {
  Tensor x = node.input(0);
  if (node.opset() >= 6 || !node.optionalInput(2, "axis"))
    return tile(x, readSizes(node.input(1, "repeats"), "the repeats"));
  Shape counts(x.rank(), 1);
  counts[x.axis(node.sizeInput(2, "axis").value())] = node.countInput(1, "repeats");
  return tile(x, counts);
}

static int64_t readBlockSize(Node &node) {
  if (node.input(0).rank() != 4)
    fail("the input must have 4 axes");
  int64_t block = node.getInt("blocksize");
  if (block < 1)
    fail("the attribute 'blocksize' must be positive");
  return block;
}

/// The order that takes the split channels, `[N, b, b, C, H, W]` or `[N, C, b, b, H, W]`, to the
/// split image, `[N, C, H, b, W, b]`.
static Ints depthToSpaceOrder(Node &node) {
  bool blockFirst = node.getChoice("mode", {"DCR", "CRD"}) == "DCR";
  return blockFirst ? Ints{0, 3, 4, 1, 5, 2} : Ints{0, 1, 4, 2, 5, 3};
}

static Size wholeBlocks(const Tensor &x, int64_t axis, const Size &block) {
  return divideEvenly(x.builder(), x.size(axis), block, "the size");
}

static Tensor importDepthToSpace(Node &node) {
  Tensor x = node.input(0);
  Size b = readBlockSize(node), n = x.size(0), c = wholeBlocks(x, 1, b * b);
  Size h = x.size(2), w = x.size(3);
  Ints order = depthToSpaceOrder(node);
  Tensor split = reshape(x, permute(Shape{n, c, h, b, w, b}, invertPermutation(order)));
  return reshape(transpose(split, order), {n, c, h * b, w * b});
}

static Tensor importSpaceToDepth(Node &node) {
  Tensor x = node.input(0);
  Size b = readBlockSize(node), n = x.size(0), c = x.size(1);
  Size h = wholeBlocks(x, 2, b), w = wholeBlocks(x, 3, b);
  Tensor split = reshape(x, {n, c, h, b, w, b});
  return reshape(transpose(split, invertPermutation(depthToSpaceOrder(node))),
                 {n, c * b * b, h, w});
}

/// Adds each window's elements to the places that unfolding an image would take them from.
static Tensor importCol2Im(Node &node) {
  Tensor x = node.input(0);
  Builder &builder = node.builder();
  Shape image = readSizes(node.input(1, "image shape"), "the image's shape");
  Shape block = readSizes(node.input(2, "block shape"), "the block's shape");
  if (x.rank() != 3 || block.size() != image.size())
    fail("the input must have 3 axes, and the block as many as the image");
  Window window = readSteps(node, Ints(image.size(), 1));
  Shape shape = {1, 1};
  shape.append(image);
  checkWindow(window, builder.full(shape, 0, x.element()));

  // For each tap and each block. The padding has a negative offset, which scatter drops.
  Tensor offsets = builder.full({1, 1}, 0, Element::I64);
  for (size_t i = 0; i < image.size(); ++i) {
    Size extent = (block[i] - 1) * window.dilations[i] + 1;
    Size room = window.before[i] + image[i] + window.after[i] - extent;
    builder.require(Predicate::Ge, min(room, block[i] - 1), 0, "the block does not fit the image");
    Size steps = floorDiv(room, window.strides[i]) + 1;
    Tensor places = unsqueeze(builder.iota(block[i]) * window.dilations[i], {1, 2}) +
                    (builder.iota(steps) * window.strides[i] - window.before[i]);
    Tensor outer = unsqueeze(offsets, {1, 3});
    offsets = reshape(
        select((outer >= 0) & (places >= 0) & (places < image[i]), outer * image[i] + places, -1),
        {offsets.size(0) * block[i], offsets.size(1) * steps});
  }
  Size taps = offsets.size(0), count = offsets.size(1);

  shape[0] = x.size(0);
  shape[1] = wholeBlocks(x, 1, taps);
  x = expectSize(x, -1, count,
                 "the input's last size must be the number of blocks, " + count.str());
  Tensor zeros = builder.full({shape[0], shape[1], product(image)}, 0, x.element());
  Tensor columns = reshape(x, {shape[0], shape[1], taps, count});
  return reshape(scatter(Combine::Sum, zeros, offsets, columns, 2), shape);
}

void addTiles(Operators &ops) {
  ops.add("Expand", importExpand);
  ops.add("Tile", importTile);
  ops.add("DepthToSpace", importDepthToSpace);
  ops.add("SpaceToDepth", importSpaceToDepth);
  ops.add("Col2Im", importCol2Im);
}

} // namespace doppio::frontend::onnx
