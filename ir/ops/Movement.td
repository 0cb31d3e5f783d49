// Operations that choose and rearrange elements, and compute nothing.

def MovementTrait : NativeOpTrait<"Movement"> {
  let cppNamespace = "::doppio::net";
}

class MovementOp<string mnemonic> : PrimitiveOp<mnemonic, [MovementTrait]>;

def ReshapeOp : MovementOp<"reshape"> {
  let summary = "The same elements, in the same order, in another shape";
  let description = [{
    The numbers of elements are equal. Where the types do not show that, a `net.require` does.

    ```mlir
    %flat = net.reshape %x : (tensor<2x3xf32>) -> tensor<6xf32>
    ```
  }];
  let arguments = (ins AnyRankedTensor:$input);
  let assemblyFormat = "$input" # Signature<>.format;
  let hasFolder = 1;
}

def TransposeOp : MovementOp<"transpose"> {
  let summary = "Axis i of the result is axis `permutation[i]` of the input";
  let description = [{
    ```mlir
    %t = net.transpose %x [1, 0] : (tensor<2x3xf32>) -> tensor<3x2xf32>
    ```
  }];
  let arguments = (ins AnyRankedTensor:$input, DenseI64ArrayAttr:$permutation);
  let assemblyFormat = "$input $permutation" # Signature<>.format;
  let hasFolder = 1;
}

def BroadcastOp : MovementOp<"broadcast"> {
  let summary = "Repeats along axes of size 1";
  let description = [{
    The input's axes line up with the result's last ones. Each has the result's size or size 1;
    for a dynamic size, which of the two may be decided at run time.

    ```mlir
    %rows = net.broadcast %bias : (tensor<3xf32>) -> tensor<2x3xf32>
    ```
  }];
  let arguments = (ins AnyRankedTensor:$input);
  let assemblyFormat = "$input" # Signature<>.format;
  let hasFolder = 1;
}

def SliceOp : MovementOp<"slice"> {
  let summary = "result[i] = input[starts + i * steps]";
  let description = [{
    Every element that it reads is in bounds. Steps are not zero; a negative one reverses.

    ```mlir
    %back = net.slice %x from <3> by [-1] : (tensor<4xf32>) -> tensor<4xf32>
    ```
  }];
  let arguments = (ins AnyRankedTensor:$input, SizesAttr:$starts, DenseI64ArrayAttr:$steps);
  let assemblyFormat = "$input `from` $starts `by` $steps" # Signature<>.format;
  let hasFolder = 1;
}

def PadOp : MovementOp<"pad"> {
  let summary = "result[starts + i * steps] = input[i], and `fill` elsewhere";
  let description = [{
    The dual of `net.slice`. Steps are positive, and `fill` has rank 0. Elements that land outside
    the result are dropped, so a negative start crops.

    ```mlir
    %y = net.pad %x, %zero from <1> by [1] : (tensor<4xf32>, tensor<f32>) -> tensor<6xf32>
    ```
  }];
  let arguments = (ins
    AnyRankedTensor:$input, AnyRankedTensor:$fill, SizesAttr:$starts, DenseI64ArrayAttr:$steps);
  let assemblyFormat = "$input `,` $fill `from` $starts `by` $steps" # Signature<>.format;
  let hasFolder = 1;
}

def ConcatOp : MovementOp<"concat"> {
  let summary = "Joins tensors along an axis";
  let description = [{
    There is at least one input, and they agree in all other sizes.

    ```mlir
    %y = net.concat %a, %b axis 0 : (tensor<2xf32>, tensor<3xf32>) -> tensor<5xf32>
    ```
  }];
  let arguments = (ins Variadic<AnyRankedTensor>:$inputs, AxisAttr:$axis);
  let assemblyFormat = "$inputs `axis` $axis" # Signature<>.format;
  let hasFolder = 1;
}

def GatherOp : MovementOp<"gather"> {
  let summary = "result[a, i, b] = input[a, indices[i], b]";
  let description = [{
    `indices` is `i64`, and its axes take the place of `axis`. An index out of range is clamped;
    importers add the `net.check` that makes it an error. The axis is not empty unless the result
    is.

    ```mlir
    %rows = net.gather %table, %ids axis 0 : (tensor<9x4xf32>, tensor<2xi64>) -> tensor<2x4xf32>
    ```
  }];
  let arguments = (ins AnyRankedTensor:$input, AnyRankedTensor:$indices, AxisAttr:$axis);
  let assemblyFormat = "operands `axis` $axis" # Signature<>.format;
}

def ScatterOp : PrimitiveOp<"scatter"> {
  let summary = "`input`, with updates[a, i, b] combined into element [a, indices[i], b]";
  let description = [{
    The dual of `net.gather`: `updates` has the type that gathering from `input` would give.
    Updates apply in row-major order of `indices`. One whose index is out of range is dropped.

    ```mlir
    %y = net.scatter sum %zeros, %ids, %rows axis 0
        : (tensor<9x4xf32>, tensor<2xi64>, tensor<2x4xf32>) -> tensor<9x4xf32>
    ```
  }];
  let arguments = (ins
    CombineAttr:$combine, AnyRankedTensor:$input, AnyRankedTensor:$indices,
    AnyRankedTensor:$updates, AxisAttr:$axis);
  let assemblyFormat = "$combine operands `axis` $axis" # Signature<>.format;
}

def UnfoldOp : MovementOp<"unfold"> {
  let summary = "result[i * window + k] = input[i * strides + k * dilations], along each axis";
  let description = [{
    It lays the windows of a `net.pool` side by side.

    ```mlir
    %y = net.unfold %x window [3] strides [2] dilations [1] : (tensor<5xf32>) -> tensor<6xf32>
    ```
  }];
  let arguments = (ins
    AnyRankedTensor:$input, DenseI64ArrayAttr:$window, DenseI64ArrayAttr:$strides,
    DenseI64ArrayAttr:$dilations);
  let assemblyFormat =
    "$input `window` $window `strides` $strides `dilations` $dilations" # Signature<>.format;
}
