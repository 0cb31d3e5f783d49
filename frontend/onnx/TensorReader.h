#ifndef DOPPIO_FRONTEND_ONNX_TENSORREADER_H
#define DOPPIO_FRONTEND_ONNX_TENSORREADER_H

#include "frontend/onnx/DataTypes.h"
#include "frontend/onnx/ExternalData.h"
#include "frontend/onnx/Model.pb.h"
#include "ir/Array.h"
#include "llvm/ADT/DenseMap.h"

namespace doppio::frontend::onnx {

/// Turns stored tensors, in any of their forms, into arrays that outlive the parsed file.
class TensorReader {
public:
  /// Takes over the raw bytes of the main graph's initializers, so that each array needs no copy
  /// and is freed on its own.
  TensorReader(proto::Model &model, const ImportOptions &options);

  /// Of the model's file, and of the files of data that have been read from.
  int64_t storedBytes() const { return modelBytes + external.storedBytes(); }

  Array read(const proto::Tensor &tensor);
  Array read(const proto::SparseTensor &tensor);
  /// Gives each integer a byte of its own.
  Array readNarrow(const proto::Tensor &tensor, const NarrowType &type);

private:
  Array readStored(const proto::Tensor &tensor, Element element, const Ints &shape);
  Array readExternal(const proto::Tensor &tensor, Element element, const Ints &shape);

  int64_t modelBytes;
  ExternalData external;
  llvm::DenseMap<const proto::Tensor *, std::shared_ptr<const std::string>> adopted;
};

} // namespace doppio::frontend::onnx

#endif
