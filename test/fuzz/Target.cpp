#include "test/fuzz/Target.h"

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace doppio::fuzz {

void expect(bool holds, std::string_view finding) {
  if (holds)
    return;
  std::fprintf(stderr, "finding: %s\n", std::string(finding).c_str());
  std::abort();
}

Refusal refuse(const std::string &message) {
  expect(!message.empty(), "a refusal has no message");
  // A model may hold these words too, but not where a clause of the message starts.
  expect(!message.starts_with("internal error") &&
             message.find(": internal error") == std::string::npos,
         message);
  return message;
}

namespace {
struct Folder {
  Folder() { expect(mkdtemp(path.data()), "there is no folder for temporary files"); }
  ~Folder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  std::string path = std::filesystem::temp_directory_path() / "doppio-fuzz-XXXXXX";
};
} // namespace

std::string writeFile(std::string_view name, std::string_view content) {
  static const Folder folder;
  std::string path = folder.path + "/" + std::string(name);
  // A file that is emptied and written again goes to the disk at once, but a new one does not.
  std::filesystem::remove(path);
  std::ofstream file(path, std::ios::binary);
  expect((file << content).flush().good(), "a temporary file cannot be written");
  return path;
}

} // namespace doppio::fuzz
