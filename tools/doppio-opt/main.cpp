#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "tools/driver/Stages.h"

#include <cstdlib>
#include <unistd.h>

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  doppio::driver::registerDialects(registry);
  doppio::driver::registerPassesAndStages();

  // MLIR exits with 1 on a wrong call, where this project's programs exit with 2.
  static bool isParsing = true;
  on_exit(
      [](int status, void *) {
        if (isParsing && status != 0)
          _exit(2);
      },
      nullptr);
  auto [input, output] =
      mlir::registerAndParseCLIOptions(argc, argv, "doppio's passes, one by one\n", registry);
  isParsing = false;
  return mlir::asMainReturnCode(mlir::MlirOptMain(argc, argv, input, output, registry));
}
