#include "ir/Error.h"
#include "ir/Ops.h"

using namespace mlir;

namespace doppio::net {

Attribute SizesAttr::parse(AsmParser &parser, Type) {
  Shape sizes;
  auto parseSize = [&]() -> ParseResult {
    SMLoc location = parser.getCurrentLocation();
    std::string text;
    if (failed(parser.parseOptionalString(&text))) {
      int64_t value = 0;
      ParseResult result = parser.parseInteger(value);
      sizes.push_back(value);
      return result;
    }
    try {
      sizes.push_back(Size::parse(text));
    } catch (const ModelError &error) {
      return parser.emitError(location, error.what());
    }
    return success();
  };
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::LessGreater, parseSize))
    return {};
  return get(parser.getContext(), sizes);
}

void SizesAttr::print(AsmPrinter &printer) const {
  printer << '<';
  llvm::interleaveComma(getSizes(), printer, [&](const Size &size) {
    if (size.isStatic())
      printer << size.value();
    else
      printer.printString(size.str());
  });
  printer << '>';
}

LogicalResult CpuAttr::verify(function_ref<InFlightDiagnostic()> emitError, StringRef triple,
                              StringRef name, StringRef features, int64_t vectorBytes,
                              int64_t registers, int64_t cacheBytes) {
  if (!llvm::is_contained({16, 32, 64}, vectorBytes))
    return emitError() << "vectors have 16, 32 or 64 bytes, not " << vectorBytes;
  if (registers < 8 || registers > 64 || cacheBytes < 1)
    return emitError() << "a CPU has 8 to 64 vector registers, and a cache";
  return success();
}

} // namespace doppio::net
