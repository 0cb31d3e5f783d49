#ifndef DOPPIO_FRONTEND_CAFFE2_COST_H
#define DOPPIO_FRONTEND_CAFFE2_COST_H

#include "frontend/caffe2/Net.h"

namespace doppio::frontend::caffe2 {

/// What going through it once costs, with its subnets, in the operations of an Allowance.
double costOf(const Operator &op);
double costOf(const Net &net);

} // namespace doppio::frontend::caffe2

#endif
