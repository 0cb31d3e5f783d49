#include "tools/doppio/Commands.h"

namespace doppio {

ExitStatus runInspectCommand() {
  return refuseCall(inspectCommand(), "this command is not built yet");
}

} // namespace doppio
