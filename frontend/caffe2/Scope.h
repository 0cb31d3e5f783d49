#ifndef DOPPIO_FRONTEND_CAFFE2_SCOPE_H
#define DOPPIO_FRONTEND_CAFFE2_SCOPE_H

#include "ir/builder/Builder.h"
#include "llvm/ADT/StringMap.h"

#include <variant>

namespace doppio::frontend::caffe2 {

/// What a blob holds when it holds no tensor.
struct Opaque {
  /// As in "a mutex".
  std::string description;
  /// If it is one string, as which old exporters store a weight of bytes: `u8[n]`.
  std::optional<Array> bytes;
};

/// A blob that only some paths through the branches and loops before it have written.
struct Unsure {
  /// Zeros where it is not written.
  Tensor value;
  /// A bool of rank 0.
  Tensor isWritten;
};

/// A blob's value. What a fill makes stays an Array until an operator reads it, so that it can
/// become a weight without a copy.
using Blob = std::variant<Tensor, Array, Opaque, Unsure>;

/// The value that each blob has at one point of a net. A name is a variable: a write rebinds it.
class Scope {
public:
  explicit Scope(Builder &builder) : body(builder) {}
  /// It sees the blobs of `outer`, and keeps its own writes to itself.
  static Scope inside(const Scope &outer) {
    Scope inner(outer.body);
    inner.outer = &outer;
    return inner;
  }

  Builder &builder() const { return body; }

  /// Null if nothing has written the blob.
  const Blob *find(llvm::StringRef name) const;
  bool holdsTensor(llvm::StringRef name) const;
  /// Throws unless the blob holds a tensor. The call fails if its path has not written the blob.
  Tensor read(llvm::StringRef name);
  void write(llvm::StringRef name, Blob value);

  /// The blob's type, or what it holds instead of a tensor.
  std::string describe(llvm::StringRef name) const;

private:
  Builder &body;
  const Scope *outer = nullptr;
  llvm::StringMap<Blob> blobs;
};

} // namespace doppio::frontend::caffe2

#endif
