include "ir/Dialect.td"

include "ir/ops/Constants.td"
include "ir/ops/Contraction.td"
include "ir/ops/Elementwise.td"
include "ir/ops/Movement.td"
include "ir/ops/Reduction.td"
include "ir/ops/Structure.td"
