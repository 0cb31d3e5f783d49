#include "codegen/library/Link.h"

#include "codegen/library/WeightsSection.h"
#include "ir/Error.h"
#include "lld/Common/Driver.h"
#include "runtime/Embedded.h"
#include "llvm/ObjCopy/ConfigManager.h"
#include "llvm/ObjCopy/ObjCopy.h"
#include "llvm/Object/ArchiveWriter.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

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

/// lld cannot write to a path with a '%', which it replaces in the name of its temporary file.
static SmallString<128> placeForLinker(StringRef neighbour) {
  SmallString<128> place(neighbour);
  if (sys::fs::make_absolute(place) || place.str().contains('%')) {
    sys::path::system_temp_directory(/*erasedOnReboot=*/true, place);
    sys::path::append(place, "doppio");
  }
  return place;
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

/// `contents` are those of the input files, which go beside `neighbour`.
static std::unique_ptr<MemoryBuffer> runLinker(ArrayRef<const char *> flags,
                                               ArrayRef<StringRef> contents, StringRef neighbour) {
  ScratchPath output(placeForLinker(neighbour));
  std::vector<const char *> arguments = {"ld.lld", "--threads=1", "-o", output.path().c_str()};
  append_range(arguments, flags);
  std::deque<ScratchPath> files;
  for (StringRef content : contents) {
    arguments.push_back(files.emplace_back(neighbour).path().c_str());
    writeFile(arguments.back(), [&](raw_ostream &os) { os << content; });
  }
  // lld writes through a mapping, where a full disk is a SIGBUS. It writes no more than it reads.
  ScratchFile(output.path()).append([&](raw_ostream &os) {
    for (StringRef content : contents)
      os << content;
  });
  HiddenFlags hidden;
  std::string messages;
  raw_string_ostream log(messages);
  if (lld::lldMain(arguments, log, log, {{lld::Gnu, &lld::elf::link}}).retCode != 0)
    fail("linking failed: {0}", StringRef(messages).trim());
  return output.read();
}

void linkShared(const LinkInputs &inputs, StringRef path) {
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
  std::unique_ptr<MemoryBuffer> library = runLinker(flags, contents, path);
  writeFile(path,
            [&](raw_ostream &os) { writeWithWeights(library->getBuffer(), inputs.weights, os); });
  // As a linker's output is, where the file system allows it.
  std::ignore =
      sys::fs::setPermissions(path, sys::fs::perms(sys::fs::all_all & ~sys::fs::getUmask()));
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

void linkStatic(const LinkInputs &inputs, StringRef name, StringRef path) {
  SmallVector<StringRef> contents(inputs.objects);
  contents.push_back(runtimeFilesFor(inputs).front().bytes);
  SmallString<0> object =
      withOneGlobal(*runLinker({"--relocatable"}, contents, path), (name + "_model").str());
  ScratchFile whole(path);
  whole.append([&](raw_ostream &os) { writeWithWeights(object, inputs.weights, os); });

  std::string memberName = (name + ".o").str();
  NewArchiveMember member;
  member.Buf = whole.read();
  member.MemberName = memberName;
  writeFile(path, [&](raw_ostream &os) {
    requireSuccess(writeArchiveToStream(os, member, SymtabWritingMode::NormalSymtab,
                                        object::Archive::K_GNU, /*Deterministic=*/true,
                                        /*Thin=*/false));
  });
}

} // namespace doppio::codegen
