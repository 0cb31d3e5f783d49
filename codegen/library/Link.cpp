#include "codegen/library/Link.h"

#include "codegen/library/WeightsSection.h"
#include "ir/Error.h"
#include "lld/Common/Driver.h"
#include "runtime/Embedded.h"
#include "llvm/ObjCopy/ConfigManager.h"
#include "llvm/ObjCopy/ObjCopy.h"
#include "llvm/Object/ArchiveWriter.h"
#include "llvm/Support/CommandLine.h"

#include <deque>

LLD_HAS_DRIVER(elf)

using namespace llvm;

namespace doppio::codegen {

static void requireSuccess(Error error) {
  if (error)
    fail("linking failed: {0}", toString(std::move(error)));
}

/// The runtime, and then the stubs of the C libraries.
static std::span<const runtime::File> runtimeFilesFor(const LinkInputs &inputs) {
  const Triple &triple = inputs.triple;
  std::span<const runtime::File> files = inputs.isForGpu
                                             ? runtime::cudaLinkInputs(triple.getArchName())
                                             : runtime::linkInputs(triple.getArchName());
  if (files.empty() && inputs.isForGpu)
    fail("this doppio has no CUDA runtime for the target '{0}'", triple.str());
  if (files.empty())
    fail("this doppio was built without the runtime for the target '{0}'; install "
         "libc6-dev-{1}-cross, and build it again",
         triple.str(), triple.isAArch64() ? "arm64" : "amd64");
  return files;
}

namespace {
/// lld resets every flag of the process that it finds. While this lives, it finds none.
class HiddenFlags {
public:
  HiddenFlags() { exchange(); }
  ~HiddenFlags() { exchange(); }
  HiddenFlags(const HiddenFlags &) = delete;
  HiddenFlags &operator=(const HiddenFlags &) = delete;

private:
  void exchange() {
    for (cl::SubCommand *command : cl::getRegisteredSubcommands()) {
      cl::SubCommand &other = hidden[command];
      std::swap(command->OptionsMap, other.OptionsMap);
      std::swap(command->PositionalOpts, other.PositionalOpts);
    }
  }

  std::map<cl::SubCommand *, cl::SubCommand> hidden;
};
} // namespace

/// `contents` are those of the input files. lld prints its output, since a file of its own would
/// have a name, and be written through a mapping, where a full disk is a SIGBUS.
static std::string runLinker(ArrayRef<const char *> flags, ArrayRef<StringRef> contents,
                             StringRef scratchFolder) {
  std::vector<const char *> arguments = {"ld.lld", "--threads=1", "-o", "-"};
  append_range(arguments, flags);
  std::deque<ScratchFile> files;
  std::deque<std::string> paths;
  for (StringRef content : contents) {
    files.emplace_back(scratchFolder).append([&](raw_ostream &os) { os << content; });
    arguments.push_back(paths.emplace_back(files.back().path()).c_str());
  }
  HiddenFlags hidden;
  std::string messages;
  raw_string_ostream log(messages);
  ScratchFile output(scratchFolder);
  output.capture([&] {
    if (lld::lldMain(arguments, log, log, {{lld::Gnu, &lld::elf::link}}).retCode != 0)
      fail("linking failed: {0}", StringRef(messages).trim());
  });
  return output.read()->getBuffer().str();
}

void linkShared(const LinkInputs &inputs, raw_ostream &os) {
  SmallVector<StringRef> contents(inputs.objects);
  for (const runtime::File &file : runtimeFilesFor(inputs))
    contents.push_back(file.bytes);
  SmallVector<const char *> flags = {"-shared",       "-zdefs",         "-znow",
                                     "-znoexecstack", "-Bsymbolic",     "--gc-sections",
                                     "--as-needed",   "--eh-frame-hdr", "-zlrodata-after-bss"};
  // AArch64 has no flag for large data.
  std::string script =
      formatv("SECTIONS {{ {0} : {{ *({0}) } } INSERT AFTER .bss;\n", kWeightsSection);
  if (inputs.triple.isAArch64()) {
    contents.push_back(script);
    flags.push_back("--fix-cortex-a53-843419");
  }
  writeWithWeights(runLinker(flags, contents, inputs.scratchFolder), inputs.weights, os);
}

static SmallString<0> withOneGlobal(MemoryBufferRef object, StringRef symbol) {
  auto named = [](StringRef name) {
    return objcopy::NameOrPattern::create(name, objcopy::MatchStyle::Literal,
                                          [](Error error) { return error; });
  };
  objcopy::ConfigManager config;
  cantFail(config.Common.SymbolsToKeepGlobal.addMatcher(named(symbol)));
  // It lists symbols by their positions, which have changed.
  cantFail(config.Common.ToRemove.addMatcher(named(".llvm_addrsig")));
  SmallString<0> result;
  raw_svector_ostream os(result);
  requireSuccess(
      objcopy::executeObjcopyOnBinary(config, *cantFail(object::createBinary(object)), os));
  return result;
}

void linkStatic(const LinkInputs &inputs, StringRef name, raw_ostream &os) {
  SmallVector<StringRef> contents(inputs.objects);
  contents.push_back(runtimeFilesFor(inputs).front().bytes);
  std::string linked = runLinker({"--relocatable"}, contents, inputs.scratchFolder);
  SmallString<0> object = withOneGlobal({linked, name}, (name + "_model").str());
  ScratchFile whole(inputs.scratchFolder);
  whole.append([&](raw_ostream &file) { writeWithWeights(object, inputs.weights, file); });

  std::string memberName = (name + ".o").str();
  NewArchiveMember member;
  member.Buf = whole.read();
  member.MemberName = memberName;
  requireSuccess(writeArchiveToStream(os, member, SymtabWritingMode::NormalSymtab,
                                      object::Archive::K_GNU, /*Deterministic=*/true,
                                      /*Thin=*/false));
}

} // namespace doppio::codegen
