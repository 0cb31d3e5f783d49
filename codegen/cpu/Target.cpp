#include "codegen/cpu/Target.h"

#include "ir/Error.h"
#include "ir/Suggestion.h"
#include "llvm/TargetParser/AArch64TargetParser.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/Triple.h"
#include "llvm/TargetParser/X86TargetParser.h"

#include <map>
#include <unistd.h>

using namespace llvm;

namespace doppio::codegen {

static constexpr std::array kX86Features = {
#define DOPPIO_X86_FEATURE(name, ...) StringLiteral(name),
#include "runtime/cpu_features.def"
};
static constexpr std::array kArmFeatures = {
#define DOPPIO_ARM_FEATURE(name, ...) StringLiteral(name),
#include "runtime/cpu_features.def"
};

static ArrayRef<StringLiteral> checkableFeatures(const Triple &triple) {
  return triple.isAArch64() ? ArrayRef<StringLiteral>(kArmFeatures) : kX86Features;
}

static StringMap<bool> featuresOfX86(StringRef name) {
  SmallVector<StringRef> known = {"native"};
  X86::fillValidCPUArchList(known, /*Only64Bit=*/true);
  if (X86::parseArchX86(name, /*Only64Bit=*/true) == X86::CK_None)
    fail("'{0}' is not a known x86-64 CPU; some that are: x86-64-v2, x86-64-v3, x86-64-v4, "
         "haswell, skylake-avx512, znver3{1}",
         name,
         AArch64::parseCpu(name) ? ". For AArch64, add --triple aarch64-linux-gnu"
                                 : didYouMean(name, known));
  SmallVector<StringRef> listed;
  X86::getFeaturesForCPU(name, listed);
  StringMap<bool> features;
  for (StringRef feature : listed) {
    features[feature] = true;
    X86::updateImpliedFeatures(feature, /*Enabled=*/true, features);
  }
  return features;
}

static StringMap<bool> featuresOfArm(StringRef name) {
  std::optional<AArch64::CpuInfo> cpu = AArch64::parseCpu(name);
  SmallVector<StringRef> known;
  AArch64::fillValidCPUArchList(known);
  if (!cpu)
    fail("'{0}' is not a known AArch64 CPU; some that are: generic, cortex-a72, cortex-a76, "
         "neoverse-n1, neoverse-v2, apple-m1{1}",
         name, didYouMean(name, known));
  AArch64::ExtensionSet extensions;
  extensions.addCPUDefaults(*cpu);
  std::vector<StringRef> listed;
  extensions.toLLVMFeatureList(listed);
  StringMap<bool> features;
  for (StringRef feature : listed)
    features[feature.drop_front()] = feature.starts_with("+");
  return features;
}

static Triple supportedTriple(StringRef name) {
  Triple triple(Triple::normalize(name.empty() ? sys::getProcessTriple() : name));
  if (!is_contained({Triple::x86_64, Triple::aarch64}, triple.getArch()) || !triple.isOSLinux() ||
      !is_contained({Triple::GNU, Triple::UnknownEnvironment}, triple.getEnvironment()))
    fail("the target '{0}' is not supported; x86_64-linux-gnu and aarch64-linux-gnu are",
         triple.str());
  return Triple(Triple::getArchTypeName(triple.getArch()) + "-unknown-linux-gnu");
}

/// One core's second-level cache. glibc does not know it on AArch64, where every Neoverse core but
/// the smallest has a megabyte or more.
static int64_t cacheBytesOf(StringRef name, bool isHost) {
  int64_t measured = isHost ? sysconf(_SC_LEVEL2_CACHE_SIZE) : 0;
  if (measured > 0)
    return measured;
  return name.starts_with("neoverse-n") || name.starts_with("neoverse-v") ? 1 << 20 : 512 << 10;
}

StringRef baselineCpu(StringRef triple) {
  return supportedTriple(triple).isAArch64() ? "generic" : "x86-64";
}

net::CpuAttr describeCpu(mlir::MLIRContext *context, StringRef tripleName, StringRef name) {
  Triple triple = supportedTriple(tripleName);
  bool isForeign = triple.getArch() != Triple(sys::getProcessTriple()).getArch();
  if (isForeign && name == "native")
    fail("this machine's CPU is not one of the target '{0}'; name one with --cpu", triple.str());
  bool isHost = !isForeign && (name.empty() || name == "native");
  name = isHost ? sys::getHostCPUName() : name.empty() ? baselineCpu(tripleName) : name;

  StringMap<bool> available = isHost               ? sys::getHostCPUFeatures()
                              : triple.isAArch64() ? featuresOfArm(name)
                                                   : featuresOfX86(name);
  SmallVector<StringRef> features(make_filter_range(
      checkableFeatures(triple), [&](StringRef feature) { return available.lookup(feature); }));
  int64_t vectorBytes = available.lookup("avx512vl") ? 64 : available.lookup("avx") ? 32 : 16;
  int64_t registers = triple.isAArch64() || vectorBytes == 64 ? 32 : 16;
  return net::CpuAttr::get(context, triple.str(), name, join(features, ","), vectorBytes, registers,
                           cacheBytesOf(name, isHost));
}

std::vector<std::string> bestCpusFirst(StringRef triple, ArrayRef<std::string> names) {
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  context.loadDialect<net::NetDialect>();
  auto rankOf = [&](StringRef name) {
    net::CpuAttr cpu = describeCpu(&context, triple, name);
    return std::tuple(-cpu.getVectorBytes(), -std::ssize(featuresOf(cpu)), cpu.getFeatures());
  };
  std::map<decltype(rankOf("")), std::string> ranked;
  for (const std::string &name : names)
    if (StringRef other = ranked.emplace(rankOf(name), name).first->second; other != name)
      fail("a library cannot choose between the CPUs '{0}' and '{1}', since it would use the same "
           "features of both; give one of them",
           other, name);
  return {make_second_range(ranked).begin(), make_second_range(ranked).end()};
}

net::CpuAttr withWideVectors(net::CpuAttr cpu) {
  return net::CpuAttr::get(cpu.getContext(), cpu.getTriple(), cpu.getName(), cpu.getFeatures(),
                           /*vector_bytes=*/64, /*registers=*/32, cpu.getCacheBytes());
}

SmallVector<StringRef> featuresOf(net::CpuAttr cpu) {
  SmallVector<StringRef> features;
  cpu.getFeatures().split(features, ',', -1, /*KeepEmpty=*/false);
  for (StringRef feature : features)
    if (!is_contained(checkableFeatures(Triple(cpu.getTriple())), feature))
      fail("'{0}' is not a CPU feature that a library can check for", feature);
  return features;
}

} // namespace doppio::codegen
