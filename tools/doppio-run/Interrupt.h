// Puts off Ctrl-C, and the SIGTERM that mpirun and job schedulers send, until the state is saved.

#ifndef DOPPIO_TOOLS_DOPPIO_RUN_INTERRUPT_H
#define DOPPIO_TOOLS_DOPPIO_RUN_INTERRUPT_H

namespace doppio::run {

/// A signal that comes a second or more after the first still ends the process at once.
void deferInterrupts();

bool wasInterrupted();

/// Ends the process by the deferred signal, if there is one, so that a shell's script stops too.
void endIfInterrupted();

} // namespace doppio::run

#endif
