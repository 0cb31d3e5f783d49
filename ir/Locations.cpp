#include "ir/Locations.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace doppio {

Location nodeLocation(MLIRContext *context, StringRef name, StringRef type) {
  return NameLoc::get(StringAttr::get(context, name), NameLoc::get(StringAttr::get(context, type)));
}

std::string describeNode(Location location) {
  auto name = location->findInstanceOf<NameLoc>();
  auto type = name ? dyn_cast<NameLoc>(name.getChildLoc()) : nullptr;
  if (!type)
    return "";
  return llvm::formatv("node '{0}' ({1})", name.getName().getValue(), type.getName().getValue());
}

std::string withNode(Location location, StringRef message) {
  std::string node = describeNode(location);
  return node.empty() ? message.str() : node + ": " + message.str();
}

} // namespace doppio
