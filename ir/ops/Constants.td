// Tensors that are made from no other tensor.

def ConstantOp : PrimitiveOp<"constant", [ConstantLike, AllTypesMatch<["value", "result"]>]> {
  let summary = "A tensor that is known when compiling";
  let description = [{
    Large constants are resource blobs, so that they can be freed and are elided in print.

    ```mlir
    %c = net.constant dense<[1.0, 2.0]> : tensor<2xf32>
    ```
  }];
  let arguments = (ins ElementsAttr:$value);
  let assemblyFormat = "attr-dict $value";
  let hasFolder = 1;
}

def WeightOp : PrimitiveOp<"weight", [AllTypesMatch<["value", "result"]>]> {
  let summary = "A named float tensor from the model file";
  let description = [{
    Nothing folds through a weight until the stage `entries` has made it a constant or a state.
    One that is `untrained` is a statistic or a setting. `scopes` are the modules that use it.

    ```mlir
    %w = net.weight "fc.bias" dense<0.0> : tensor<10xf32>
    ```
  }];
  let arguments = (ins
    StrAttr:$name, ElementsAttr:$value, UnitAttr:$untrained, OptionalAttr<StrArrayAttr>:$scopes);
  let assemblyFormat = "$name attr-dict $value";
}

def SizesOp : PrimitiveOp<"sizes"> {
  let summary = "A small tensor of size expressions";
  let description = [{
    The result has a static shape, and one expression for each element, converted to its type.

    ```mlir
    %shape = net.sizes <"batch", 512> : tensor<2xi64>
    ```
  }];
  let arguments = (ins SizesAttr:$values);
  let assemblyFormat = "$values attr-dict `:` type($result)";
}

def IotaOp : PrimitiveOp<"iota"> {
  let summary = "0, 1, 2, ...";
  let description = [{
    The result is an `i64` tensor of rank 1.

    ```mlir
    %positions = net.iota : tensor<?xi64, #net.sizes<"n">>
    ```
  }];
  let assemblyFormat = "attr-dict `:` type($result)";
}
