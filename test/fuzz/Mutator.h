// Mutates a target's input as a protobuf message, so that nearly every mutant gets past the parser.

#ifndef DOPPIO_TEST_FUZZ_MUTATOR_H
#define DOPPIO_TEST_FUZZ_MUTATOR_H

namespace doppio::fuzz {

/// A target that links the mutator defines this: the full name of its message in Case.proto.
extern const char *const kCaseType;

} // namespace doppio::fuzz

#endif
