#include "codegen/library/Description.h"
#include "ir/Error.h"
#include "tools/doppio/Commands.h"
#include "tools/doppio/ModelFlags.h"
#include "tools/doppio/inspect/DescribeModel.h"
#include "tools/doppio/inspect/Print.h"
#include "llvm/Support/FileSystem.h"

using namespace llvm;

namespace doppio {

static FlagOf<cl::opt<bool>, inspectCommand> asJson("json",
                                                    cl::desc("One JSON object, for programs"));

static void requireNoModelFlags() {
  for (const FlagInfo &flag : allFlags())
    if (flag.group == FlagGroup::Model && flag.option->hasArgStr() &&
        flag.option->getNumOccurrences())
      fail("--{0} is for a model, but this is a compiled library", flag.option->ArgStr);
}

static ExitStatus inspect(const driver::PipelineOptions &options) {
  for (const std::string &path : {options.source.model, options.source.init})
    if (bool isOther = false; !sys::fs::is_other(path, isOther) && isOther)
      fail("'{0}' is a pipe or a device, but has to be read twice; save it as a file", path);
  std::optional<json::Object> library = codegen::readDescription(options.source.model);
  bool isLibrary = library.has_value();
  if (isLibrary)
    requireNoModelFlags();
  json::Object description = isLibrary ? std::move(*library) : describeModel(options);
  description["kind"] = isLibrary ? "library" : "model";
  if (asJson)
    outs() << formatv("{0:2}\n", json::Value(std::move(description)));
  else
    (isLibrary ? printLibrary : printModel)(outs(), description);
  return kSuccess;
}

ExitStatus runInspectCommand() {
  driver::PipelineOptions options = readModelFlags();
  if (options.source.model.empty())
    return refuseCall(inspectCommand(), "name the model or the compiled library");
  return reportingErrors(options.source.model, [&] { return inspect(options); });
}

} // namespace doppio
