// Operators that move proposals between the levels of a feature pyramid.

#include "frontend/caffe2/Registry.h"
#include "frontend/caffe2/Shapes.h"
#include "frontend/caffe2/ops/Detection.h"
#include "frontend/layers/Boxes.h"
#include "ir/builder/Control.h"

namespace doppio::frontend::caffe2 {

/// The inputs are the boxes of each level, and then the scores of each. The best boxes remain.
static Tensor collect(Node &node) {
  int64_t levels = node.count("rpn_max_level", 0, 6) - node.count("rpn_min_level", 0, 2) + 1;
  if (node.numInputs() != 2 * levels)
    fail("it has {0} inputs, but needs boxes and scores for {1} levels", node.numInputs(), levels);
  Tensors boxes, scores;
  for (int64_t level = 0; level < levels; ++level) {
    Tensor rows = withRank(node.floatInput(level), 2, "the boxes");
    boxes.push_back(expectSize(rows, 1, 5, "a box must be an image's index and 4 numbers"));
    scores.push_back(withElements(node.floatInput(levels + level), {rows.size(0)}, "the scores"));
  }
  Tensor order = argsort(stopGradient(concat(scores, 0)), 0, /*descending=*/true);
  if (int64_t limit = node.integer("rpn_post_nms_topN", 2000); limit > 0)
    order = slice(order, 0, 0, min(order.size(0), std::min(limit, Size::kMaxSymbol)));
  return gather(concat(boxes, 0), order, 0);
}

/// The boxes of each level, which rises by one as their side doubles; and then where each box lies
/// once the levels are joined. `others` counts the outputs before these.
static Tensors distribute(Node &node, const Tensor &rows, int64_t others) {
  int64_t lowest = node.count("roi_min_level", 0, 2),
          highest = node.count("roi_max_level", lowest, 5);
  if (int64_t needed = others + highest - lowest + 2; node.numOutputs() != needed)
    fail("it has {0} outputs, but its levels need {1}", node.numOutputs(), needed);
  Tensors box = columnsOf(stopGradient(rows));
  double margin = readMargin(node);
  Tensor area = (box[3] - box[1] + margin) * (box[4] - box[2] + margin);
  node.builder().check(area >= 0, "a box has a negative area");
  Tensor ratio = sqrt(area) / node.count("roi_canonical_scale", 1, 224) + 1e-6;
  Tensor levels =
      clamp(floor(node.count("roi_canonical_level", 0, 4) + log(ratio) / std::numbers::ln2), lowest,
            highest);
  Tensors results;
  for (int64_t level = lowest; level <= highest; ++level)
    results.push_back(gather(rows, truePositions(equal(levels, level)), 0));
  results.push_back(convert(argsort(argsort(levels, 0), 0), Element::I32));
  return results;
}

void addPyramids(Registry &ops) {
  ops.add("CollectRpnProposals", "input input+", collect);
  ops.add("DistributeFpnProposals", "boxes", [](Node &node) {
    Tensor rows = withRank(node.floatInput(0), 2, "the boxes");
    if (rows.size(1) == 4)
      rows = pad(rows, {0, 1}, {0, 0});
    return distribute(
        node, expectSize(rows, 1, 5, "a box must have 4 numbers, perhaps after an image's index"),
        0);
  });
  ops.add("CollectAndDistributeFpnRpnProposals", "input input+", [](Node &node) {
    Tensors results{collect(node)};
    results.append(distribute(node, results.front(), 1));
    return results;
  });
}

} // namespace doppio::frontend::caffe2
