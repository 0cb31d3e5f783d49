#include "ir/Limits.h"

#include "ir/Array.h"
#include "ir/Error.h"
#include "llvm/Support/Memory.h"

using llvm::sys::Memory;

namespace doppio {

void requireRank(size_t rank) {
  if (rank > kMaxRank)
    fail("a tensor has {0} axes, but the limit is {1}", rank, kMaxRank);
}

void requireRoom(double bytes, const llvm::Twine &what) {
  constexpr double kGibibyte = 1 << 30;
  if (bytes > Array::kMaxBytes)
    fail("{0} would be too large: {1:f1} GiB, where the limit is {2:f0} GiB", what.str(),
         bytes / kGibibyte, Array::kMaxBytes / kGibibyte);
  // Pages that are not touched cost nothing.
  std::error_code error;
  llvm::sys::OwningMemoryBlock trial(Memory::allocateMappedMemory(
      static_cast<size_t>(bytes), nullptr, Memory::MF_READ | Memory::MF_WRITE, error));
  if (error)
    fail("there is not enough memory for {0}: {1:f1} GiB", what.str(), bytes / kGibibyte);
}

} // namespace doppio
