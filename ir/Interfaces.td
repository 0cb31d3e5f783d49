include "mlir/IR/Interfaces.td"

def Primitive : OpInterface<"Primitive"> {
  let cppNamespace = "::doppio::net";
  let description = [{
    A pure operation with one result. Its type rule serves both the builder and the verifier.
  }];
  let methods = [
    InterfaceMethod<[{
      Returns the type that the result must have, or throws ModelError. What the operands do not
      determine, such as the shape that a reshape gives, is read from the result's present type.
    }], "::doppio::TensorSpec", "inferType">
  ];
  let verify = "return ::doppio::net::verifyPrimitive($_op);";
  let verifyWithRegions = 1;
}
