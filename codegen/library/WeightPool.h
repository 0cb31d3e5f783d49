#ifndef DOPPIO_CODEGEN_LIBRARY_WEIGHTPOOL_H
#define DOPPIO_CODEGEN_LIBRARY_WEIGHTPOOL_H

#include "codegen/library/Manifest.h"
#include "codegen/library/ScratchFile.h"

#include <map>

namespace doppio::codegen {

/// The weights of all *variants* of a model, one for each CPU, held in a file until they go into
/// the library. What is equal between variants is held once. Weights that the same variants read
/// lie together, so that a process pages in only those of its own. With one variant, no weight
/// moves.
class WeightPool {
public:
  explicit WeightPool(llvm::StringRef scratchFolder) : file(scratchFolder) {}

  /// Takes the weights of the next variant, and frees them in its module.
  void add(const Manifest &manifest);
  /// Gives each weight its place. It follows every `add`, and precedes all that is below.
  void layOut();

  /// Points a variant's code, which is in the LLVM dialect, and its manifest at those places.
  void relocate(size_t variant, mlir::ModuleOp module, Manifest &manifest) const;
  int64_t bytes() const { return totalBytes; }
  uint64_t alignment() const;
  void write(llvm::raw_ostream &os) const;

private:
  using Variants = llvm::SmallVector<size_t, 4>;
  struct Weight {
    int64_t bytes, offsetInFile;
    bool isCold;
    Variants readers;
    int64_t offset = 0;
  };
  /// Weights with the same readers. The cold ones come first.
  struct Group {
    llvm::SmallVector<size_t, 0> members;
    int64_t hotStart = 0, end = 0;
  };

  /// How far the weight at this offset of the variant's own has moved.
  int64_t shiftOf(size_t variant, int64_t offset) const;

  ScratchFile file;
  int64_t fileBytes = 0, totalBytes = 0;
  std::vector<Weight> weights;
  /// These three hold positions in `weights`: by the hash of the content, by a variant's own
  /// offset, and by the readers.
  std::map<std::pair<uint64_t, uint64_t>, size_t> byContent;
  std::vector<std::map<int64_t, size_t>> byOwnOffset;
  std::map<Variants, Group> groups;
};

} // namespace doppio::codegen

#endif
