#include "tools/doppio/Commands.h"

namespace doppio {

ExitStatus runVerifyCommand() {
  return refuseCall(verifyCommand(), "this command is not built yet");
}

} // namespace doppio
