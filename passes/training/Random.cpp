// Random numbers are a hash of what they are for, so they need no order of evaluation: any thread
// can make any of them, and a gradient can make them again.

#include "passes/training/Random.h"

#include "passes/training/State.h"
using namespace mlir;
using namespace doppio::net;

namespace doppio {

/// Folds `word` into `key` with the finaliser of SplitMix64.
static Tensor mixKey(const Tensor &key, const Operand &word) {
  auto odd = [](uint64_t bits) { return static_cast<int64_t>(bits); };
  Tensor x = (key ^ word) + odd(0x9e3779b97f4a7c15);
  x = (x ^ shiftRight(x, 30)) * odd(0xbf58476d1ce4e5b9);
  x = (x ^ shiftRight(x, 27)) * odd(0x94d049bb133111eb);
  return x ^ shiftRight(x, 31);
}

/// The finaliser of MurmurHash3. Its 32 bits suit the lanes of any vector unit.
static Tensor mixLanes(Tensor x) {
  x = (x ^ shiftRight(x, 16)) * 0x85ebca6bU;
  x = (x ^ shiftRight(x, 13)) * 0xc2b2ae35U;
  return x ^ shiftRight(x, 16);
}

void expandRandom(func::FuncOp entry, int64_t seed) {
  SmallVector<UniformOp> draws;
  entry.walk([&](UniformOp op) { draws.push_back(op); });
  if (draws.empty())
    return;
  Builder start(&entry.front().front());
  start.setLocation(draws.front().getLoc());
  States states(entry);
  auto state = [&](StringRef name, int64_t value) {
    return states.read(start, name,
                       Array::ofInts(Element::I64, {}, value).toAttribute(entry.getContext()));
  };
  Tensor seeded = mixKey(convert(state("random.seed", seed), Element::U64), 0);
  Tensor counter = state("random.counter", 0);
  writeState(counter, counter + 1);
  Value callKey = mixKey(seeded, convert(counter, Element::U64)).value();

  for (auto [number, op] : llvm::enumerate(draws)) {
    Builder builder(op);
    Tensor key = mixKey(builder.wrap(callKey), number);
    for (auto loop = op->getParentOfType<LoopOp>(); loop; loop = loop->getParentOfType<LoopOp>())
      key = mixKey(key, loop.getTurnSize());
    Tensor position = convert(builder.iota(product(shapeOf(op))), Element::U32);
    Tensor bits = mixLanes(mixLanes(position + convert(key, Element::U32)) ^
                           convert(shiftRight(key, 32), Element::U32));
    Tensor fraction = convert(convert(shiftRight(bits, 8), Element::I32), Element::F32) * 0x1p-24;
    op.replaceAllUsesWith(withTypeOf(fraction, op).value());
    op.erase();
  }
}

} // namespace doppio
