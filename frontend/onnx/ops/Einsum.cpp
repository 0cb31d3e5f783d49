// Einstein summation, as transposes and matrix products.

#include "frontend/onnx/Operators.h"
#include "llvm/ADT/StringExtras.h"

#include <map>

namespace doppio::frontend::onnx {

/// A letter's code. The axes under an ellipsis are -1, -2, ..., counted from their last.
using Label = int64_t;
using Labels = Ints;

namespace {

struct Factor {
  Tensor value;
  Labels labels;

  int64_t axisOf(Label label) const { return llvm::find(labels, label) - labels.begin(); }
  bool has(Label label) const { return llvm::is_contained(labels, label); }
};

} // namespace

static Labels parseTerm(llvm::StringRef term, int64_t ellipsisAxes) {
  auto [head, tail] = term.split("...");
  if (!llvm::all_of(head, llvm::isAlpha) || !llvm::all_of(tail, llvm::isAlpha))
    fail("'{0}' is not a term of an equation", term);
  Labels labels(head.begin(), head.end());
  if (term.contains("..."))
    labels.append(axisRange(-ellipsisAxes, 0));
  labels.append(tail.begin(), tail.end());
  return labels;
}

/// Keeps the diagonal of each pair of axes that have one label.
static Factor takeDiagonals(Factor factor) {
  for (int64_t later = std::ssize(factor.labels) - 1; later > 0; --later) {
    int64_t first = factor.axisOf(factor.labels[later]);
    if (first == later)
      continue;
    Size size = factor.value.size(first);
    Tensor square = expectSize(factor.value, later, size, "axes with one label differ in size");
    square = moveAxis(square, later, first + 1);
    Shape merged = square.shape();
    merged.erase(merged.begin() + first);
    merged[first] = size * size;
    factor.value = gather(reshape(square, merged), square.builder().iota(size) * (size + 1), first);
    factor.labels.erase(factor.labels.begin() + later);
  }
  return factor;
}

static Factor sumAllBut(const Factor &factor, const Labels &kept) {
  Ints axes;
  Labels left;
  for (Label label : factor.labels) {
    if (llvm::is_contained(kept, label))
      left.push_back(label);
    else
      axes.push_back(factor.axisOf(label));
  }
  return {squeeze(sum(factor.value, axes), axes), left};
}

static Tensor arrange(const Factor &factor, const Labels &order) {
  return transpose(factor.value,
                   llvm::map_to_vector(order, [&](Label label) { return factor.axisOf(label); }));
}

static Labels joined(Labels a, const Labels &b, const Labels &c = {}) {
  a.append(b);
  a.append(c);
  return a;
}

/// Multiplies the two, and sums over all labels but those that are `needed` later.
static Factor contract(Factor a, Factor b, const Labels &needed) {
  a = sumAllBut(a, joined(needed, b.labels));
  b = sumAllBut(b, joined(needed, a.labels));
  Labels batch, rows, depth, columns;
  std::map<Label, Size> sizes;
  for (Label label : a.labels) {
    (!b.has(label) ? rows : llvm::is_contained(needed, label) ? batch : depth).push_back(label);
    sizes[label] = a.value.size(a.axisOf(label));
  }
  for (Label label : b.labels) {
    if (!a.has(label))
      columns.push_back(label);
    Size own = b.value.size(b.axisOf(label));
    sizes[label] = a.has(label) ? broadcastShapes(a.value.builder(), sizes[label], own)[0] : own;
  }

  auto shapeFor = [&](const Labels &labels) {
    return llvm::map_to_vector<4>(labels, [&](Label label) { return sizes[label]; });
  };
  auto asMatrices = [&](const Factor &factor, const Labels &down, const Labels &across) {
    Labels order = joined(batch, down, across);
    Shape shape = shapeFor(batch);
    shape.append({product(shapeFor(down)), product(shapeFor(across))});
    return reshape(broadcastTo(arrange(factor, order), shapeFor(order)), shape);
  };
  Tensor left = asMatrices(a, rows, depth), right = asMatrices(b, depth, columns);
  Labels labels = joined(batch, rows, columns);
  return {reshape(depth.empty() ? left * right : matmul(left, right), shapeFor(labels)), labels};
}

/// Without an arrow, the result has the ellipsis and then the letters that occur once, in order.
static Labels resultLabels(llvm::StringRef equation, llvm::ArrayRef<Factor> factors) {
  std::map<Label, int> counts;
  for (const Factor &factor : factors)
    for (Label label : factor.labels)
      ++counts[label];
  Labels labels;
  if (!equation.contains("->")) {
    for (auto [label, count] : counts)
      if (label < 0 || count == 1)
        labels.push_back(label);
    return labels;
  }
  int64_t ellipsisAxes = counts.empty() ? 0 : std::max<Label>(-counts.begin()->first, 0);
  labels = parseTerm(equation.split("->").second, ellipsisAxes);
  for (Label label : labels)
    if (!counts.erase(label))
      fail("the result's label '{0}' is repeated, or is in no input", static_cast<char>(label));
  return labels;
}

static Tensor importEinsum(Node &node) {
  std::string equation = node.getString("equation").str();
  std::erase(equation, ' ');
  llvm::SmallVector<llvm::StringRef> terms;
  llvm::StringRef(equation).split("->").first.split(terms, ',');
  auto inputs = node.inputs();
  if (terms.size() != inputs.size())
    fail("the equation has {0} terms, but there are {1} inputs", terms.size(), inputs.size());

  llvm::SmallVector<Factor, 2> factors;
  for (auto [term, input] : llvm::zip(terms, inputs)) {
    factors.push_back({input, parseTerm(term, input.rank() - llvm::count_if(term, llvm::isAlpha))});
    if (std::ssize(factors.back().labels) != input.rank())
      fail("the term '{0}' does not fit an input of rank {1}", term, input.rank());
  }
  Labels wanted = resultLabels(equation, factors);
  Factor total = takeDiagonals(factors.front());
  for (size_t i = 1; i < factors.size(); ++i) {
    Labels needed = wanted;
    for (const Factor &later : llvm::drop_begin(factors, i + 1))
      needed.append(later.labels);
    total = contract(total, takeDiagonals(factors[i]), needed);
  }
  return arrange(sumAllBut(total, wanted), wanted);
}

void addEinsum(Operators &ops) { ops.add("Einsum", importEinsum); }

} // namespace doppio::frontend::onnx
