#ifndef DOPPIO_FRONTEND_CAFFE2_OPERATORS_H
#define DOPPIO_FRONTEND_CAFFE2_OPERATORS_H

#include "frontend/caffe2/Node.h"

namespace doppio::frontend::caffe2 {

/// Throws one error that lists all the types that have no definition.
void requireSupported(llvm::ArrayRef<LiveOperator> operators);

/// Imports a supported operator. It reads and writes the blobs of `scope`.
void importOperator(const LiveOperator &live, Scope &scope, Context &context);

/// Imports the operators of `net` that the last values of `wanted` depend on.
void importNet(const Net &net, const Names &wanted, Scope &scope, Context &context);

} // namespace doppio::frontend::caffe2

#endif
