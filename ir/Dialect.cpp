#include "ir/Error.h"
#include "ir/Ops.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace doppio::net::detail {

/// Written by hand because sizes own memory, which the uniquer's arena would not release.
struct SizesAttrStorage : AttributeStorage {
  using KeyTy = ArrayRef<Size>;

  explicit SizesAttrStorage(KeyTy key) : sizes(key) {}
  bool operator==(KeyTy key) const { return key == KeyTy(sizes); }
  KeyTy getAsKey() const { return sizes; }

  static SizesAttrStorage *construct(AttributeStorageAllocator &allocator, KeyTy key) {
    return new (allocator.allocate<SizesAttrStorage>()) SizesAttrStorage(key);
  }

  Shape sizes;
};

} // namespace doppio::net::detail

#include "ir/Dialect.cpp.inc"
#include "ir/Interfaces.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "ir/Attributes.cpp.inc"

#define GET_OP_CLASSES
#include "ir/Ops.cpp.inc"

namespace doppio::net {

ArrayRef<Size> SizesAttr::getSizes() const { return getImpl()->sizes; }

void NetDialect::initialize() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "ir/Attributes.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "ir/Ops.cpp.inc"
      >();
}

Operation *NetDialect::materializeConstant(OpBuilder &builder, Attribute value, Type type,
                                           Location location) {
  return ConstantOp::create(builder, location, type, cast<ElementsAttr>(value));
}

} // namespace doppio::net
