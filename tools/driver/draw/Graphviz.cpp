#include "tools/driver/draw/Graphviz.h"

#include "ir/Error.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/Signals.h"

using namespace llvm;

namespace doppio::driver::draw {
namespace {

constexpr unsigned kMaxSeconds = 300;
constexpr size_t kMaxComplaint = 500;

class TemporaryFile {
public:
  explicit TemporaryFile(StringRef suffix) {
    requireSuccess(sys::fs::createTemporaryFile("doppio", suffix, name));
    sys::RemoveFileOnSignal(name);
  }
  ~TemporaryFile() {
    std::ignore = sys::fs::remove(name);
    sys::DontRemoveFileOnSignal(name);
  }
  TemporaryFile(const TemporaryFile &) = delete;
  TemporaryFile &operator=(const TemporaryFile &) = delete;

  StringRef path() const { return name; }

  void write(StringRef content) const {
    std::error_code error;
    raw_fd_ostream os(name, error);
    requireSuccess(error);
    os << content;
    os.flush();
    error = os.error();
    os.clear_error();
    requireSuccess(error);
  }

  std::string read() const {
    auto buffer = MemoryBuffer::getFile(name);
    requireSuccess(buffer.getError());
    return (*buffer)->getBuffer().str();
  }

private:
  static void requireSuccess(std::error_code error) {
    if (error)
      fail("cannot use a temporary file for Graphviz: {0}; check TMPDIR", error.message());
  }

  SmallString<128> name;
};

} // namespace

std::string runGraphviz(StringRef text) {
  ErrorOr<std::string> program = sys::findProgramByName("dot");
  if (!program)
    fail("--emit svg needs Graphviz's program 'dot', which is not on the PATH; install it, as with "
         "'apt-get install graphviz'");
  TemporaryFile input("dot"), output("svg"), complaints("txt");
  input.write(text);
  std::string reason;
  int status = sys::ExecuteAndWait(*program, {"dot", "-Tsvg"}, std::nullopt,
                                   {input.path(), output.path(), complaints.path()}, kMaxSeconds,
                                   /*MemoryLimit=*/0, &reason);
  std::string svg = output.read();
  if (status == 0 && StringRef(svg).rtrim().ends_with("</svg>"))
    return svg;
  if (reason.empty())
    reason = status ? formatv("exit status {0}", status).str() : "it wrote no SVG";
  std::string complaint = StringRef(complaints.read()).trim().take_back(kMaxComplaint).str();
  fail("Graphviz's '{0}' failed ({1}){2}{3}\n"
       "  Try another stage, a newer Graphviz (https://graphviz.org/download), or --emit mlir.",
       *program, reason, complaint.empty() ? "" : ": ", complaint);
}

} // namespace doppio::driver::draw
