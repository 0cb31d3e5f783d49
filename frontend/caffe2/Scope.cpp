#include "frontend/caffe2/Scope.h"

#include "ir/Error.h"

using namespace llvm;

namespace doppio::frontend::caffe2 {

const Blob *Scope::find(StringRef name) const {
  auto found = blobs.find(name);
  if (found != blobs.end())
    return &found->second;
  return outer ? outer->find(name) : nullptr;
}

bool Scope::holdsTensor(StringRef name) const {
  const Blob *blob = find(name);
  return blob && !std::holds_alternative<Opaque>(*blob);
}

Tensor Scope::read(StringRef name) {
  const Blob *blob = find(name);
  if (!blob)
    fail("nothing has written the blob '{0}'", name);
  if (const auto *opaque = std::get_if<Opaque>(blob))
    fail("the blob '{0}' holds no tensor: it is {1}", name, opaque->description);
  if (const auto *tensor = std::get_if<Tensor>(blob))
    return *tensor;
  const auto *unsure = std::get_if<Unsure>(blob);
  if (unsure)
    body.check(unsure->isWritten, "nothing has written the blob '" + name + "' in this call");
  Tensor value = unsure ? unsure->value : body.constant(std::get<Array>(*blob));
  write(name, value);
  return value;
}

void Scope::write(StringRef name, Blob value) { blobs.insert_or_assign(name, std::move(value)); }

std::string Scope::describe(StringRef name) const {
  const Blob *blob = find(name);
  if (!blob)
    return "not written";
  if (const auto *array = std::get_if<Array>(blob))
    return TensorSpec{array->element(), toShape(array->shape())}.str();
  if (const auto *tensor = std::get_if<Tensor>(blob))
    return tensor->spec().str();
  if (const auto *unsure = std::get_if<Unsure>(blob))
    return unsure->value.spec().str();
  return std::get<Opaque>(*blob).description;
}

} // namespace doppio::frontend::caffe2
