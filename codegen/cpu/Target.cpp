#include "codegen/cpu/Target.h"

#include "ir/Error.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/Triple.h"
#include "llvm/TargetParser/X86TargetParser.h"

#include <unistd.h>

using namespace llvm;

namespace doppio::codegen {

static constexpr std::array kCheckableFeatures = {
#define DOPPIO_X86_FEATURE(name, ...) StringLiteral(name),
#include "runtime/cpu_features.def"
};

static StringMap<bool> allFeaturesOf(StringRef name) {
  if (X86::parseArchX86(name, /*Only64Bit=*/true) == X86::CK_None)
    fail("'{0}' is not a known x86-64 CPU; some that are: x86-64-v2, x86-64-v3, x86-64-v4, "
         "haswell, skylake-avx512, znver3",
         name);
  SmallVector<StringRef> listed;
  X86::getFeaturesForCPU(name, listed);
  StringMap<bool> features;
  for (StringRef feature : listed) {
    features[feature] = true;
    X86::updateImpliedFeatures(feature, /*Enabled=*/true, features);
  }
  return features;
}

net::CpuAttr describeCpu(mlir::MLIRContext *context, StringRef tripleName, StringRef name) {
  Triple triple(Triple::normalize(tripleName.empty() ? sys::getProcessTriple() : tripleName));
  if (triple.getArch() != Triple::x86_64 || !triple.isOSLinux() || triple.isMusl() ||
      triple.isX32() || triple.isAndroid())
    fail("the target '{0}' is not supported; x86_64-linux-gnu is", triple.str());

  bool isHost = name.empty() || name == "native";
  StringMap<bool> available = isHost ? sys::getHostCPUFeatures() : allFeaturesOf(name);
  SmallVector<StringRef> features(make_filter_range(
      kCheckableFeatures, [&](StringRef feature) { return available.lookup(feature); }));
  int64_t vectorBytes = available.lookup("avx512vl") ? 64 : available.lookup("avx") ? 32 : 16;
  int64_t cacheBytes = isHost ? sysconf(_SC_LEVEL2_CACHE_SIZE) : 0;
  return net::CpuAttr::get(context, "x86_64-unknown-linux-gnu",
                           isHost ? sys::getHostCPUName() : name, join(features, ","), vectorBytes,
                           vectorBytes == 64 ? 32 : 16, cacheBytes > 0 ? cacheBytes : 512 << 10);
}

SmallVector<StringRef> featuresOf(net::CpuAttr cpu) {
  SmallVector<StringRef> features;
  cpu.getFeatures().split(features, ',', -1, /*KeepEmpty=*/false);
  for (StringRef feature : features)
    if (!is_contained(kCheckableFeatures, feature))
      fail("'{0}' is not a CPU feature that a library can check for", feature);
  return features;
}

} // namespace doppio::codegen
