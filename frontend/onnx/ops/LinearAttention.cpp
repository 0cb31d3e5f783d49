// Attention whose memory of the past is one `[key width, value width]` matrix for each head.

#include "frontend/layers/Layers.h"
#include "frontend/onnx/Operators.h"
#include "frontend/onnx/ops/Heads.h"
#include "ir/builder/Control.h"

namespace doppio::frontend::onnx {

namespace {

/// As heads, one for each head of the state, apart from the queries. The last two may be absent.
struct Tokens {
  Tensor q, k, v, decay, rate;
};

} // namespace

static Tokens readTokens(Node &node) {
  int64_t queryHeads = node.getCount("q_num_heads");
  int64_t keyHeads = node.getCount("kv_num_heads");
  bool ownValueHeads = node.getInt("v_num_heads", 0) != 0;
  int64_t heads = ownValueHeads ? node.getCount("v_num_heads") : keyHeads;
  if (ownValueHeads ? queryHeads != keyHeads : queryHeads % keyHeads != 0)
    fail("{0} heads of queries do not fit {1} heads of keys", queryHeads, keyHeads);

  Tensor first = node.input(0, "queries");
  auto read = [&](int index, llvm::StringRef role, int64_t count) {
    Tensor x = widenHalf(node.input(index, role));
    for (int64_t axis : {0, 1})
      x = expectSize(x, axis, first.size(axis), "the inputs differ in their batch size or length");
    return splitHeads(x, count);
  };
  Tokens tokens{repeatHeads(read(0, "queries", queryHeads), std::max(queryHeads, heads)),
                repeatHeads(read(1, "keys", keyHeads), heads), read(2, "values", heads)};

  llvm::StringRef rule = node.getChoice("update_rule", {"gated_delta", "linear", "gated", "delta"});
  bool isGated = rule.starts_with("gated"), corrects = rule.ends_with("delta");
  if (bool(node.optionalInput(4, "decay")) != isGated ||
      bool(node.optionalInput(5, "beta")) != corrects)
    fail("the rule '{0}' takes {1} decay and {2} beta", rule, isGated ? "a" : "no",
         corrects ? "a" : "no");
  if (isGated)
    tokens.decay = broadcastTo(exp(read(4, "decay", heads)), tokens.k.shape());
  if (corrects)
    tokens.rate = broadcastTo(transpose(read(5, "beta", 1), {0, 3, 2, 1}),
                              {first.size(0), heads, first.size(1), 1});
  return tokens;
}

static Results importLinearAttention(Node &node) {
  node.ignore("chunk_size");
  Tokens tokens = readTokens(node);
  Builder &builder = node.builder();
  const Tensor &q = tokens.q;
  Size batch = q.size(0), heads = tokens.v.size(1), keyWidth = tokens.k.size(3);
  Shape shape = {batch, heads, keyWidth, tokens.v.size(3)};
  Tensor past = node.optionalInput(3, "state");
  Tensor initial = past ? expectShape(convert(past, q.element()), shape,
                                      "the state must have the shape " + toString(shape))
                        : builder.full(shape, 0, q.element());

  auto step = [&](const Size &turn, llvm::ArrayRef<Tensor> carried) {
    auto now = [&](const Tensor &x) { return slice(x, 2, turn, 1); };
    Tensor state = carried[0], key = transposeMatrix(now(tokens.k)), update = now(tokens.v);
    if (tokens.decay)
      state = state * transposeMatrix(now(tokens.decay));
    if (tokens.rate)
      update = now(tokens.rate) * (update - sum(key * state, 2));
    state = state + key * update;
    Tensor queries = reshape(now(q), {batch, heads, floorDiv(q.size(1), heads), q.size(3)});
    Tensor y = reshape(matmul(queries, state), {1, batch, q.size(1) * shape[3]});
    LoopValues next{{state}, {y}};
    if (node.wants(2))
      next.appended.push_back(unsqueeze(state, 0));
    return next;
  };
  LoopValues done = loop(builder, {.count = q.size(2)}, initial, step);

  double scale = node.getFloat("scale", 0);
  Tensor y = moveAxis(done.appended[0], 0, 1);
  y = scale != 0 ? y * scale : y / sqrt(builder.scalar(keyWidth, y.element()));
  Element element = node.input(0, "queries").element(), stored = past ? past.element() : element;
  return {convert(y, element), convert(done.carried[0], stored),
          node.wants(2) ? convert(moveAxis(done.appended[1], 0, 1), stored) : Tensor()};
}

void addLinearAttention(Operators &ops) { ops.add("LinearAttention", importLinearAttention); }

} // namespace doppio::frontend::onnx
