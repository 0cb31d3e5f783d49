// Without libFuzzer, a target reads the files that it is given, and prints a line about each.

#include "test/fuzz/Target.h"

#include <fstream>
#include <iostream>
#include <span>
#include <sstream>

int main(int argc, char **argv) {
  using namespace doppio::fuzz;
  for (const char *path : std::span(argv, argc).subspan(1)) {
    std::cout << path << ": " << std::flush;
    std::ifstream file(path, std::ios::binary);
    expect(file.is_open(), "the file cannot be opened");
    std::ostringstream content;
    content << file.rdbuf();
    Refusal refusal = read(content.view());
    std::cout << (refusal ? refusal->substr(0, refusal->find('\n')) : "accepted") << '\n';
  }
}
