#ifndef DOPPIO_FRONTEND_CAFFE2_SUMMARIZE_H
#define DOPPIO_FRONTEND_CAFFE2_SUMMARIZE_H

#include "frontend/ModelFiles.h"
#include "frontend/Summary.h"

namespace doppio::frontend::caffe2 {

/// Throws ModelError.
Summary summarize(ModelFiles files, const ImportOptions &options);

} // namespace doppio::frontend::caffe2

#endif
