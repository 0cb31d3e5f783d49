#include "codegen/library/WeightsSection.h"

#include "ir/Error.h"
#include "runtime/program.h"
#include "llvm/BinaryFormat/ELF.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Module.h"

using namespace llvm;
using namespace llvm::ELF;

namespace doppio::codegen {

/// The section grows by a multiple of this, so what follows it in the file stays aligned.
static constexpr uint64_t kPlaceholderBytes = DOPPIO_RT_ALIGNMENT;

void addWeightsPlaceholder(Module &module, const WeightPool &weights) {
  auto *type = llvm::ArrayType::get(llvm::Type::getInt8Ty(module.getContext()), kPlaceholderBytes);
  GlobalVariable *placeholder = module.getOrInsertGlobal(kWeightsSymbol, type);
  placeholder->setInitializer(Constant::getNullValue(type));
  placeholder->setConstant(true);
  placeholder->setVisibility(GlobalValue::HiddenVisibility);
  placeholder->setSection(kWeightsSection);
  placeholder->setAlignment(Align(weights.alignment()));
}

template <typename Record>
static MutableArrayRef<Record> tableAt(std::string &elf, uint64_t offset, size_t count) {
  return {reinterpret_cast<Record *>(elf.data() + offset), count};
}

/// Changes the headers as if the section had `bytes`, and returns its offset in the file.
static uint64_t growSection(std::string &elf, uint64_t bytes) {
  Elf64_Ehdr &header = tableAt<Elf64_Ehdr>(elf, 0, 1).front();
  auto sections = tableAt<Elf64_Shdr>(elf, header.e_shoff, header.e_shnum);
  const char *names = elf.data() + sections[header.e_shstrndx].sh_offset;
  Elf64_Shdr *grown = find_if(sections, [&](const Elf64_Shdr &section) {
    return names + section.sh_name == kWeightsSection;
  });
  if (grown == sections.end() || grown->sh_size != kPlaceholderBytes)
    fail("linking failed: the weights have no section of their own");

  uint64_t end = grown->sh_offset + kPlaceholderBytes, growth = bytes - kPlaceholderBytes;
  grown->sh_size = bytes;
  for (Elf64_Shdr &section : sections)
    if (section.sh_offset >= end)
      section.sh_offset += growth;
  if (header.e_shoff >= end)
    header.e_shoff += growth;
  for (Elf64_Phdr &segment : tableAt<Elf64_Phdr>(elf, header.e_phoff, header.e_phnum)) {
    if (segment.p_type != PT_LOAD || segment.p_vaddr + segment.p_memsz <= grown->sh_addr)
      continue;
    if (segment.p_offset + segment.p_memsz != end)
      fail("linking failed: the weights are not last in memory");
    segment.p_filesz += growth;
    segment.p_memsz += growth;
  }
  return grown->sh_offset;
}

void writeWithWeights(StringRef elf, const WeightPool &weights, raw_ostream &os) {
  uint64_t bytes = std::max(alignTo(weights.bytes(), kPlaceholderBytes), kPlaceholderBytes);
  std::string changed = elf.str();
  uint64_t offset = growSection(changed, bytes);
  os << StringRef(changed).take_front(offset);
  weights.write(os);
  os.write_zeros(bytes - weights.bytes());
  os << StringRef(changed).drop_front(offset + kPlaceholderBytes);
}

} // namespace doppio::codegen
