#include "codegen/library/WeightPool.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "runtime/program.h"
#include "llvm/Support/xxhash.h"

using namespace mlir;

namespace doppio::codegen {

void WeightPool::add(const Manifest &manifest) {
  size_t variant = byOwnOffset.size();
  std::map<int64_t, size_t> &own = byOwnOffset.emplace_back();
  // Equal weights of one variant stay apart, since a GPU's code cannot be relocated.
  decltype(byContent) added;
  file.append([&](llvm::raw_ostream &os) {
    for (auto [value, offset] : manifest.weights) {
      Array array = Array::from(value);
      llvm::XXH128_hash_t hash = llvm::xxh3_128bits(llvm::arrayRefFromStringRef(array.bytes()));
      auto earlier = byContent.find({hash.low64, hash.high64});
      size_t number = earlier == byContent.end() ? weights.size() : earlier->second;
      if (number == weights.size()) {
        added.insert({{hash.low64, hash.high64}, number});
        weights.push_back({std::ssize(array.bytes()), fileBytes, /*isCold=*/true, {}});
        fileBytes += std::ssize(array.bytes());
        os << array.bytes();
      }
      Weight &weight = weights[number];
      weight.isCold &= offset < manifest.coldBytes;
      if (!llvm::is_contained(weight.readers, variant))
        weight.readers.push_back(variant);
      own[offset] = number;
    }
  });
  // Only now, since constants of several shapes may share their data.
  llvm::for_each(llvm::make_first_range(manifest.weights), Array::release);
  byContent.merge(added);
}

/// A huge page must be aligned in the file too, so the padding has to be small beside the weights.
static uint64_t alignmentOf(uint64_t bytes) {
  return bytes >= 4 * DOPPIO_RT_HUGE_PAGE ? DOPPIO_RT_HUGE_PAGE : DOPPIO_RT_ALIGNMENT;
}

uint64_t WeightPool::alignment() const { return alignmentOf(totalBytes); }

void WeightPool::layOut() {
  for (bool isCold : {true, false})
    for (auto [number, weight] : llvm::enumerate(weights))
      if (weight.isCold == isCold)
        groups[weight.readers].members.push_back(number);
  for (Group &group : llvm::make_second_range(groups)) {
    int64_t groupBytes = 0;
    for (size_t number : group.members)
      groupBytes += weights[number].bytes;
    group.hotStart = totalBytes =
        static_cast<int64_t>(llvm::alignTo(totalBytes, alignmentOf(groupBytes)));
    for (size_t number : group.members) {
      Weight &weight = weights[number];
      weight.offset = weightOffset(totalBytes, weight.bytes);
      totalBytes = weight.offset + weight.bytes;
      if (weight.isCold)
        group.hotStart = totalBytes;
    }
    group.end = totalBytes;
  }
}

int64_t WeightPool::shiftOf(size_t variant, int64_t offset) const {
  const std::map<int64_t, size_t> &own = byOwnOffset[variant];
  auto next = own.upper_bound(offset);
  if (next == own.begin())
    return 0;
  auto [start, number] = *std::prev(next);
  return weights[number].offset - start;
}

/// The start of the weights is used as it is for the first, and with a constant offset for others.
static int64_t offsetAddedBy(Operation *user) {
  auto sum = dyn_cast<LLVM::GEPOp>(user);
  if (!sum || !sum.getElemType().isInteger(8) || sum.getIndices().size() != 1)
    return 0;
  llvm::PointerUnion<IntegerAttr, Value> index = sum.getIndices()[0];
  if (auto number = dyn_cast<IntegerAttr>(index))
    return number.getInt();
  return getConstantIntValue(cast<Value>(index)).value_or(0);
}

void WeightPool::relocate(size_t variant, ModuleOp module, Manifest &manifest) const {
  SmallVector<OpOperand *> uses;
  module.walk([&](LLVM::AddressOfOp start) {
    if (start.getGlobalName() == kWeightsSymbol)
      llvm::append_range(uses, llvm::make_pointer_range(start->getUses()));
  });
  for (OpOperand *use : uses) {
    Operation *user = use->getOwner();
    int64_t shift = shiftOf(variant, offsetAddedBy(user));
    if (shift == 0)
      continue;
    OpBuilder b(user);
    Value bytes = LLVM::ConstantOp::create(b, user->getLoc(), b.getI64Type(), shift);
    use->set(LLVM::GEPOp::create(b, user->getLoc(), use->get().getType(), b.getI8Type(), use->get(),
                                 ValueRange(bytes)));
  }
  for (Manifest::State &state : manifest.states)
    state.offset += shiftOf(variant, state.offset);

  // The runtime asks for huge pages for one range, and the largest gains the most.
  manifest.coldBytes = manifest.weightBytes = 0;
  for (const auto &[readers, group] : groups)
    if (llvm::is_contained(readers, variant) &&
        group.end - group.hotStart >= manifest.weightBytes - manifest.coldBytes)
      std::tie(manifest.coldBytes, manifest.weightBytes) = std::pair(group.hotStart, group.end);
}

void WeightPool::write(llvm::raw_ostream &os) const {
  // No more of the file than this is in memory at once.
  constexpr int64_t kChunk = 16 << 20;
  int64_t written = 0;
  for (const Group &group : llvm::make_second_range(groups))
    for (size_t number : group.members) {
      const Weight &weight = weights[number];
      os.write_zeros(weight.offset - written);
      for (int64_t done = 0; done < weight.bytes; done += kChunk)
        os << file.read(weight.offsetInFile + done, std::min(kChunk, weight.bytes - done))
                  ->getBuffer();
      written = weight.offset + weight.bytes;
    }
}

} // namespace doppio::codegen
