// Sums of products. Convolutions have their channels last, and no padding of their own.

def MatMulOp : PrimitiveOp<"matmul"> {
  let summary = "[B..., M, K] times [B..., K, N] or [K, N] gives [B..., M, N]";
  let description = [{
    ```mlir
    %y = net.matmul %x, %w : (tensor<2x5x3xf32>, tensor<3x4xf32>) -> tensor<2x5x4xf32>
    ```
  }];
  let arguments = (ins AnyRankedTensor:$lhs, AnyRankedTensor:$rhs);
  let assemblyFormat = "operands" # Signature<>.format;
}

defvar convolutionFormat =
  "operands `strides` $strides `dilations` $dilations `groups` $groups" # Signature<>.format;

def ConvOp : PrimitiveOp<"conv"> {
  let summary = "Convolution (cross-correlation) over one or more spatial axes";
  let description = [{
    The input is `[N, S..., C]`, the filter `[K..., C / groups, F]` with a static shape, and the
    result `[N, (S - (K - 1) * dilations - 1) // strides + 1..., F]`.

    ```mlir
    %y = net.conv %x, %w strides [1] dilations [1] groups 1
        : (tensor<1x9x4xf32>, tensor<3x4x8xf32>) -> tensor<1x7x8xf32>
    ```
  }];
  let arguments = (ins
    AnyRankedTensor:$input, AnyRankedTensor:$filter, DenseI64ArrayAttr:$strides,
    DenseI64ArrayAttr:$dilations, AxisAttr:$groups);
  let assemblyFormat = convolutionFormat;
}

def ConvTransposeOp : PrimitiveOp<"conv_transpose"> {
  let summary = "The transpose of `net.conv` with the same filter, as a linear map";
  let description = [{
    The input is `[N, S..., F]`, and the result
    `[N, (S - 1) * strides + (K - 1) * dilations + 1..., C]`.

    ```mlir
    %x = net.conv_transpose %y, %w strides [1] dilations [1] groups 1
        : (tensor<1x7x8xf32>, tensor<3x4x8xf32>) -> tensor<1x9x4xf32>
    ```
  }];
  let arguments = (ins
    AnyRankedTensor:$input, AnyRankedTensor:$filter, DenseI64ArrayAttr:$strides,
    DenseI64ArrayAttr:$dilations, AxisAttr:$groups);
  let assemblyFormat = convolutionFormat;
}

def ConvFilterOp : PrimitiveOp<"conv_filter"> {
  let summary = "The transpose of `net.conv` with the same input, as a linear map of the filter";
  let description = [{
    `output` has the type of the convolution's result, and the result that of its filter.

    ```mlir
    %w = net.conv_filter %x, %y strides [1] dilations [1] groups 1
        : (tensor<1x9x4xf32>, tensor<1x7x8xf32>) -> tensor<3x4x8xf32>
    ```
  }];
  let arguments = (ins
    AnyRankedTensor:$input, AnyRankedTensor:$output, DenseI64ArrayAttr:$strides,
    DenseI64ArrayAttr:$dilations, AxisAttr:$groups);
  let assemblyFormat = convolutionFormat;
}

def PackedMatMulOp : PrimitiveOp<"packed_matmul"> {
  let summary = "`net.matmul` with its right operand cut into panels of columns";
  let description = [{
    `panels` is `[B..., P, K, W]` or `[P, K, W]`. Column n is column `n % W` of panel `n // W`, and
    the last panel may have columns to spare.

    ```mlir
    %y = net.packed_matmul %x, %p : (tensor<5x3xf32>, tensor<2x3x8xf32>) -> tensor<5x10xf32>
    ```
  }];
  let arguments = (ins AnyRankedTensor:$lhs, AnyRankedTensor:$panels);
  let assemblyFormat = "operands" # Signature<>.format;
}

def PackedConvOp : PrimitiveOp<"packed_conv"> {
  let summary = "`net.conv` with each group's filters cut into panels";
  let description = [{
    `panels` is `[groups, P, K..., C / groups, W]`, cut as for `net.packed_matmul`.

    ```mlir
    %y = net.packed_conv %x, %p strides [1] dilations [1]
        : (tensor<1x9x4xf32>, tensor<1x2x3x4x8xf32>) -> tensor<1x7x10xf32>
    ```
  }];
  let arguments = (ins
    AnyRankedTensor:$input, AnyRankedTensor:$panels, DenseI64ArrayAttr:$strides,
    DenseI64ArrayAttr:$dilations);
  let assemblyFormat = "operands `strides` $strides `dilations` $dilations" # Signature<>.format;
}

def PackedConvFilterOp : PrimitiveOp<"packed_conv_filter"> {
  let summary = "`net.conv_filter` with each group's channels of `output` cut into panels";
  let description = [{
    `panels` is `[groups, P, N, S..., W]`, cut as for `net.packed_matmul`.

    ```mlir
    %w = net.packed_conv_filter %x, %p strides [1] dilations [1]
        : (tensor<1x9x4xf32>, tensor<1x2x1x7x8xf32>) -> tensor<3x4x10xf32>
    ```
  }];
  let arguments = (ins
    AnyRankedTensor:$input, AnyRankedTensor:$panels, DenseI64ArrayAttr:$strides,
    DenseI64ArrayAttr:$dilations);
  let assemblyFormat = "operands `strides` $strides `dilations` $dilations" # Signature<>.format;
}
