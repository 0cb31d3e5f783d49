#ifndef DOPPIO_FRONTEND_CAFFE2_OPERATORS_H
#define DOPPIO_FRONTEND_CAFFE2_OPERATORS_H

#include "frontend/caffe2/Node.h"

namespace doppio::frontend::caffe2 {

/// Throws one error that lists all the types that have no definition.
void requireSupported(llvm::ArrayRef<const Operator *> operators);

/// Imports supported operators in order. They read and write the blobs of `scope`.
void importOperators(llvm::ArrayRef<const Operator *> operators, Scope &scope, Phase phase,
                     Warn warn);

} // namespace doppio::frontend::caffe2

#endif
