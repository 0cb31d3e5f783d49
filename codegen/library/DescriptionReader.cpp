#include "codegen/library/Description.h"
#include "ir/Error.h"
#include "llvm/BinaryFormat/Magic.h"
#include "llvm/Object/Archive.h"
#include "llvm/Object/ELF.h"
#include "llvm/Support/FileSystem.h"

using namespace llvm;

namespace doppio::codegen {

/// A description has the fields of this one. "size" stands for a number or a string, and "gpu" for
/// a string or null.
static constexpr StringLiteral kSchema = R"({
  "name": "", "compiler_version": "", "linkage": "", "weight_bytes": 0,
  "target": {"triple": "", "cpus": [{"name": "", "features": [""]}], "gpu": "gpu"},
  "entries": [{"name": "", "inputs": ["tensor"], "results": ["tensor"],
               "arenas": [{"cpu": "", "bytes": "size", "bytes_per_thread": "size"}]}],
  "state": ["tensor"], "carried": ["tensor"]})";
static constexpr StringLiteral kTensorSchema =
    R"({"name": "", "type": "", "element": "", "sizes": ["size"]})";

static bool fits(const json::Value &value, const json::Value &schema) {
  if (const json::Object *fields = schema.getAsObject())
    return value.getAsObject() && all_of(*fields, [&](const auto &field) {
             const json::Value *given = value.getAsObject()->get(field.first);
             return given && fits(*given, field.second);
           });
  if (const json::Array *list = schema.getAsArray())
    return value.getAsArray() && all_of(*value.getAsArray(), [&](const json::Value &item) {
             return fits(item, list->front());
           });
  if (schema == "tensor")
    return fits(value, cantFail(json::parse(kTensorSchema)));
  if (value.getAsString())
    return schema.getAsString().has_value();
  if (value.getAsInteger())
    return schema == 0 || schema == "size";
  return value.getAsNull() && schema == "gpu";
}

/// LLVM's parser recurses without a limit.
static bool isShallow(StringRef text) {
  constexpr int kMaxDepth = 64;
  int depth = 0;
  bool isInString = false;
  for (size_t i = 0; i < text.size() && depth <= kMaxDepth; ++i) {
    if (text[i] == '"')
      isInString = !isInString;
    else if (isInString)
      i += text[i] == '\\';
    else
      depth += StringRef("[{").contains(text[i]) - StringRef("]}").contains(text[i]);
  }
  return depth <= kMaxDepth;
}

static json::Object parseDescription(StringRef text, StringRef path) {
  std::optional<json::Value> value =
      isShallow(text) ? expectedToOptional(json::parse(text)) : std::nullopt;
  json::Object *description = value ? value->getAsObject() : nullptr;
  std::optional<int64_t> format = description ? description->getInteger("format") : std::nullopt;
  if (format > kDescriptionFormat)
    fail("a later doppio compiled '{0}': its description has format {1}, and this one reads {2}",
         path, *format, kDescriptionFormat);
  if (format != kDescriptionFormat || !fits(*value, cantFail(json::parse(kSchema))))
    fail("the description in '{0}' is damaged", path);
  return std::move(*description);
}

using Texts = SmallVector<std::string, 1>;

/// A file that is loaded may have lost its table of sections, and an object has no segments.
static Error findInElf(StringRef content, Texts &texts) {
  constexpr StringLiteral kElf64LittleEndian = "\177ELF\2\1";
  if (!content.starts_with(kElf64LittleEndian))
    return Error::success();
  auto elf = object::ELF64LEFile::create(content);
  if (!elf)
    return elf.takeError();
  auto search = [&](auto parts, auto describe) -> Error {
    if (!parts)
      return parts.takeError();
    for (const auto &part : *parts) {
      auto [holdsNotes, offset, bytes] = describe(part);
      // LLVM's own check of a note's bounds can overflow.
      if (offset > content.size() || bytes > content.size() - offset)
        return createStringError("it is cut short");
      if (!holdsNotes)
        continue;
      Error error = Error::success();
      for (const object::ELF64LE::Note &note : elf->notes(part, error))
        if (note.getName() == kNoteOwner && note.getType() == kNoteType)
          texts.emplace_back(note.getDescAsStringRef(/*Align=*/4));
      if (error)
        return error;
    }
    return Error::success();
  };
  if (elf->getHeader().e_phnum == 0)
    return search(elf->sections(), [](const auto &section) {
      uint64_t bytes = section.sh_size;
      return std::tuple(section.sh_type == ELF::SHT_NOTE, section.sh_offset,
                        section.sh_type == ELF::SHT_NOBITS ? 0 : bytes);
    });
  return search(elf->program_headers(), [](const auto &segment) {
    return std::tuple(segment.p_type == ELF::PT_NOTE, segment.p_offset, segment.p_filesz);
  });
}

static Error findInArchive(MemoryBufferRef content, Texts &texts) {
  auto archive = object::Archive::create(content);
  if (!archive)
    return archive.takeError();
  // It only names other files, and doppio writes none such.
  if ((*archive)->isThin())
    return Error::success();
  Error error = Error::success();
  for (const object::Archive::Child &member : (*archive)->children(error)) {
    Expected<StringRef> bytes = member.getBuffer();
    if (bytes && bytes->size() > content.getBufferSize() - member.getDataOffset())
      bytes = createStringError("it is cut short");
    if (Error inner = bytes ? findInElf(*bytes, texts) : bytes.takeError())
      return joinErrors(std::move(inner), std::move(error));
  }
  return error;
}

std::optional<json::Object> readDescription(StringRef path) {
  // What is read from a pipe would be lost to the importer.
  if (!sys::fs::is_regular_file(path))
    return std::nullopt;
  auto file = MemoryBuffer::getFile(path, /*IsText=*/false, /*RequiresNullTerminator=*/false);
  StringRef content = file ? (*file)->getBuffer() : "";
  bool isArchive = identify_magic(content) == file_magic::archive;
  if (!isArchive && !content.starts_with(ELF::ElfMagic))
    return std::nullopt;

  Texts texts;
  if (Error error = isArchive ? findInArchive(**file, texts) : findInElf(content, texts))
    fail("'{0}' is damaged: {1}", path, toString(std::move(error)));
  if (texts.empty())
    fail("'{0}' has no description of a model; if an earlier doppio compiled it, compile it again",
         path);
  if (texts.size() > 1)
    fail("'{0}' holds {1} models; inspect the library of each", path, texts.size());
  return parseDescription(texts.front(), path);
}

} // namespace doppio::codegen
