// Operators that make, move and choose the boxes of detection nets.

#include "frontend/caffe2/ops/Detection.h"

#include "frontend/caffe2/Registry.h"
#include "frontend/caffe2/Segments.h"
#include "frontend/caffe2/Shapes.h"
#include "frontend/layers/Boxes.h"
#include "frontend/layers/Layers.h"
#include "ir/builder/Control.h"
#include <cmath>

using llvm::ArrayRef;

namespace doppio::frontend::caffe2 {

/// 0 or less is no limit.
static Size readLimit(Node &node, llvm::StringRef name, int64_t fallback) {
  int64_t limit = node.integer(name, fallback);
  return limit > 0 ? std::min(limit, Size::kMaxSymbol) : Size::kMaxSymbol;
}

/// Input 2 has the height, the width and the scale of each image.
static Tensor readImageSizes(Node &node) {
  return expectSize(withRank(stopGradient(node.setting(2)), 2, "the images' sizes"), 1, 3,
                    "an image must have a height, a width and a scale");
}

// Boxes and their changes are lists of columns, which broadcast.

static Tensor turnAngle(Node &node, const Tensor &angle, const Tensor &radians) {
  Tensor turned = angle + radians / kRadiansPerDegree;
  if (!node.flag("angle_bound_on", true))
    return turned;
  int64_t low = node.count("angle_bound_lo", INT32_MIN, -90);
  int64_t high = node.count("angle_bound_hi", INT32_MIN, 90), period = high - low;
  if (period <= 0 || period % 180 != 0)
    node.refuse("angle_bound_hi", "it must be a multiple of 180 above 'angle_bound_lo'");
  return select(turned < low, turned + period, select(turned > high, turned - period, turned));
}

/// A change moves the centre by a share of the side, and scales the side by its exponential.
static Tensors moveBoxes(Node &node, Tensors box, ArrayRef<Tensor> change) {
  const double mostGrowth = std::log(1000.0 / 16), margin = readMargin(node);
  bool isRotated = box.size() == 5;
  for (size_t axis : {0, 1}) {
    Tensor &first = box[axis], &second = box[axis + 2];
    Tensor side = isRotated ? second : second - first + margin;
    Tensor centre = change[axis] * side + (isRotated ? first : first + 0.5 * side);
    side = exp(minimum(change[axis + 2], mostGrowth)) * side;
    first = isRotated ? centre : centre - 0.5 * side;
    second = isRotated ? side : centre + 0.5 * side - margin;
  }
  if (isRotated)
    box[4] = turnAngle(node, box[4], change[4]);
  return box;
}

/// Of rotated boxes, only those that are nearly upright are clipped.
static Tensors clipBoxes(Node &node, Tensors box, const Tensor &width, const Tensor &height) {
  double margin = readMargin(node);
  for (size_t axis : {0, 1}) {
    auto clip = [&](const Tensor &x) {
      return maximum(minimum(x, floor(axis == 0 ? width : height) - margin), 0);
    };
    Tensor &first = box[axis], &second = box[axis + 2];
    if (box.size() == 4) {
      first = clip(first);
      second = clip(second);
      continue;
    }
    Tensor reach = (second - margin) * 0.5, low = clip(first - reach), high = clip(first + reach);
    Tensor isUpright = abs(box[4]) <= node.real("clip_angle_thresh", 1);
    first = select(isUpright, (low + high) * 0.5, first);
    second = select(isUpright, high - low + margin, second);
  }
  return box;
}

/// `image` is its height, width and scale.
static Tensor isLargeAndInside(Node &node, ArrayRef<Tensor> box, ArrayRef<Tensor> image) {
  auto along = [&](size_t axis) {
    bool isRotated = box.size() == 5;
    Tensor side = isRotated ? box[axis + 2] : box[axis + 2] - box[axis] + readMargin(node);
    Tensor centre = isRotated ? box[axis] : box[axis] + side * 0.5;
    return (side >= image[2] * node.real("min_size", 16)) & (centre < image[1 - axis]);
  };
  return along(0) & along(1);
}

/// The boxes and scores of one image, from its scores `[A, H, W]` and changes `[A * D, H, W]`.
static Tensors proposeInImage(Node &node, const Tensor &scoreMap, const Tensor &changeMap,
                              ArrayRef<Tensor> image, const Tensor &anchors) {
  Builder &builder = node.builder();
  Tensor scores = asVector(scoreMap);
  Size cells = max(scoreMap.size(1) * scoreMap.size(2), 1), columns = max(scoreMap.size(2), 1);
  Size taken = min(readLimit(node, "pre_nms_topN", 6000), scores.size(0));
  Tensor order = slice(argsort(stopGradient(scores), 0, /*descending=*/true), 0, 0, taken);
  Tensor anchor = order / cells, cell = order - anchor * cells, row = cell / columns;

  Tensors box = columnsOf(gather(anchors, anchor, 0)), change;
  auto stride = static_cast<float>(1 / node.real("spatial_scale", 1.0 / 16));
  for (int64_t i = 0; i < std::ssize(box); ++i) {
    change.push_back(gather(asVector(changeMap), (anchor * box.size() + i) * cells + cell, 0));
    if (i < 2 || box.size() == 4)
      box[i] = box[i] + convert(i % 2 == 0 ? cell - row * columns : row, scores.element()) * stride;
  }
  box = clipBoxes(node, moveBoxes(node, box, change), image[1], image[0]);

  Tensor boxes = fromColumns(box);
  KeptBoxes kept =
      suppress(boxes, gather(scores, order, 0), isLargeAndInside(node, box, image),
               {.threshold = builder.scalar(node.real("nms_thresh", 0.7), scores.element()),
                .limit = readLimit(node, "post_nms_topN", 300),
                .margin = readMargin(node),
                .dropsUndefined = true});
  return {gather(boxes, kept.indices, 0), kept.scores};
}

static Results generateProposals(Node &node) {
  Builder &builder = node.builder();
  Tensor scores = withRank(node.floatInput(0), 4, "the scores");
  Tensor anchors = expectSize(withRank(node.setting(3), 2, "the anchors"), 0, scores.size(1),
                              "there must be an anchor for each channel of the scores");
  if (anchors.size(1) != 5)
    anchors = expectSize(anchors, 1, 4, "an anchor must have 4 or 5 numbers");
  Size images = scores.size(0), numbers = anchors.size(1);
  Tensor changes = expectShape(node.floatInput(1),
                               join({{images, scores.size(1) * numbers}, sizesFrom(scores, 2)}),
                               "there must be a change for each number of each anchor");
  Tensor sizes = expectSize(readImageSizes(node), 0, images, "each image must have its sizes");
  if (scores.numElements() == 0)
    return {builder.full({0, numbers + 1}, 0, scores.element()), asVector(scores)};

  auto turn = [&](const Size &image, ArrayRef<Tensor>) {
    auto own = [&](const Tensor &x) { return squeeze(slice(x, 0, image, 1), {0}); };
    Tensors found = proposeInImage(node, own(scores), own(changes), columnsOf(own(sizes)), anchors);
    found[0] = pad(found[0], {0, 1}, {0, 0}, image);
    return LoopValues{.appended = found};
  };
  Tensors found = loop(builder, {.count = images}, {}, turn).appended;
  return {found[0], reshape(found[1], {found[0].size(0)})};
}

/// How many boxes each image has. A box may begin with its image's index.
static Tensor countPerImage(const Tensor &rows, bool hasIndex, const Size &images) {
  Builder &builder = rows.builder();
  if (!hasIndex) {
    builder.require(Predicate::Eq, images, 1, "boxes without an image's index need one image");
    return broadcastTo(builder.scalar(rows.size(0)), {images});
  }
  Tensor ids = convert(asVector(slice(stopGradient(rows), 1, 0, 1)), Element::I64);
  return countIds(checkIndices(ids, images), images);
}

// The boxes come image by image. They are moved and clipped at the image's original scale.
static Results transformBoxes(Node &node) {
  int64_t numbers = node.flag("rotated") ? 5 : 4;
  Tensor rows = withRank(node.floatInput(0), 2, "the boxes"), sizes = readImageSizes(node);
  bool hasIndex = rows.size(1).value() == numbers + 1;
  if (!hasIndex && rows.size(1) != numbers)
    fail("a box must have {0} numbers, perhaps after an image's index", numbers);
  Tensor changes = expectSize(withRank(node.floatInput(1), 2, "the changes"), 0, rows.size(0),
                              "each box must have a row of changes");
  Size classes = divideEvenly(node.builder(), changes.size(1), numbers, "the changes of a box");
  Tensors change = columnsOf(reshape(changes, {rows.size(0), classes, numbers}));
  if (node.has("weights")) {
    llvm::SmallVector<double> weights = node.reals("weights").floats();
    if (weights.size() != 4)
      fail("the argument 'weights' must have 4 numbers, but has {0}", weights.size());
    for (auto [weight, column] : llvm::zip_first(weights, change))
      column = column / weight;
  }

  Tensor counts = countPerImage(rows, hasIndex, sizes.size(0));
  Tensors image = columnsOf(unsqueeze(gather(sizes, Segments(counts, rows.size(0)).ids(), 0), {1}));
  Tensors box = columnsOf(unsqueeze(slice(rows, 1, hasIndex, numbers), {1}));
  for (Tensor &length : llvm::MutableArrayRef(box).take_front(4))
    length = length / image[2];
  box = clipBoxes(node, moveBoxes(node, box, change), image[1] / image[2] + 0.5,
                  image[0] / image[2] + 0.5);
  if (node.flag("apply_scale", true))
    for (Tensor &length : llvm::MutableArrayRef(box).take_front(4))
      length = length * image[2];
  return {reshape(fromColumns(box), changes.shape()), convert(counts, rows.element())};
}

static Suppression readSuppression(Node &node, Element element) {
  Suppression rule{.threshold = node.builder().scalar(node.real("nms", 0.3), element),
                   .limit = readLimit(node, "detections_per_im", 100),
                   .margin = readMargin(node),
                   .dropsUndefined = true};
  llvm::StringRef method = node.text("soft_nms_method", "linear");
  if (method != "linear" && method != "gaussian")
    node.refuse("soft_nms_method");
  if (node.flag("soft_nms_enabled"))
    rule.decay = {method == "linear" ? std::optional<double>() : node.real("soft_nms_sigma", 0.5),
                  node.real("soft_nms_min_score_thres", 0.001)};
  return rule;
}

/// From scores `[n, K]` and boxes `[n, K or 1, D]` of the classes that are not the background, to
/// the scores, boxes, classes and rows that are kept, class by class, and then their count in each.
///
/// One loop serves all classes. It finds the best boxes first, so it can stop at the limit.
static Tensors chooseInImage(Node &node, const Tensor &scores, const Tensor &boxes) {
  Size classes = scores.size(1), divisor = max(classes, 1);
  Tensor flat = asVector(scores);
  Tensor all = asMatrix(broadcastTo(boxes, {scores.size(0), classes, boxes.size(2)}), 2);
  KeptBoxes kept = suppress(all, flat, flat > node.real("score_thresh", 0.05),
                            readSuppression(node, scores.element()),
                            asVector(broadcastTo(positions(scores, 1), scores.shape())));
  Tensor order = argsort(rem(kept.indices, divisor), 0);
  Tensor chosen = gather(kept.indices, order, 0), labels = rem(chosen, divisor);
  return {gather(kept.scores, order, 0), gather(all, chosen, 0), labels, chosen / divisor,
          unsqueeze(countIds(labels, classes, Element::I32), 0)};
}

/// A matrix, which may come as the images of one pixel that a convolution gives.
static Tensor readRows(Node &node, int64_t input, const char *what) {
  Tensor x = node.floatInput(input);
  return x.rank() == 4 ? withElements(x, sizesBefore(x, 2), what) : withRank(x, 2, what);
}

static Results chooseBoxes(Node &node) {
  Builder &builder = node.builder();
  Tensor scores = readRows(node, 0, "the scores"), boxes = readRows(node, 1, "the boxes");
  builder.require(Predicate::Ge, scores.size(1), 1, "the scores must include the background's");
  // Without boxes of its own, the background is the last class.
  int64_t first = node.flag("input_boxes_include_bg_cls", true);
  bool isShared = node.flag("cls_agnostic_bbox_reg");
  Size rows = scores.size(0), classes = scores.size(1) - 1, numbers = node.flag("rotated") ? 5 : 4;
  Size perRow = isShared ? 1 : classes + first;
  boxes = reshape(expectShape(boxes, {rows, perRow * numbers}, "the boxes do not match the scores"),
                  {rows, perRow, numbers});
  if (!isShared)
    boxes = slice(boxes, 1, first, classes);
  scores = slice(scores, 1, first, classes);

  Tensors found;
  if (!node.hasInput(2)) {
    found = chooseInImage(node, scores, boxes);
  } else {
    Segments images(convert(stopGradient(node.input(2)), Element::I64), rows);
    Tensor starts = images.starts();
    auto turn = [&](const Size &image, ArrayRef<Tensor>) {
      Tensor own =
          builder.iota(bindSize(slice(images.lengths(), 0, image, 1))) + slice(starts, 0, image, 1);
      return LoopValues{.appended =
                            chooseInImage(node, gather(scores, own, 0), gather(boxes, own, 0))};
    };
    found = loop(builder, {.count = images.count()}, {}, turn).appended;
    for (Tensor &list : llvm::MutableArrayRef(found).slice(1, 3))
      list = reshape(list, withRows(found[0].size(0), list));
  }
  Element element = scores.element();
  return {found[0],
          found[1],
          convert(found[2] + node.flag("output_classes_include_bg_cls", true), element),
          convert(asVector(sum(found[4], {1})), element),
          convert(found[3], Element::I32),
          pad(found[4], {0, 1}, {0, 0})};
}

void addDetection(Registry &ops) {
  for (const char *type : {"GenerateProposals", "GenerateProposalsCPP"})
    ops.add(type, "scores changes images anchors", generateProposals)
        .limits("Of equal scores, the first wins.");
  ops.add("BBoxTransform", "boxes changes images", transformBoxes);
  ops.add("BoxWithNMSLimit", "scores boxes counts?", chooseBoxes)
      .limits("Of equal scores, the first wins.")
      .limits("A gradient through the scores of soft suppression is refused.");
}

} // namespace doppio::frontend::caffe2
