// RUN: doppio-opt %s --insert-splits --autodiff | FileCheck %s --implicit-check-not=net.grad

!v = tensor<4xf32>

// The gradient of a split is a sum, whose parts have Caffe2's names.
// CHECK-LABEL: func @names
// CHECK: %[[DX:.*]] = net.sum {{.*}} "X_grad" = ["X_grad", "_X_grad_autosplit_0", "_X_grad_autosplit_1"]
// CHECK: return %[[DX]]
func.func @names(%x: !v {net.name = "X"}, %dy: !v) -> !v {
  %0 = net.mul %x, %x : !v
  %y = net.add %0, %x : !v
  %dx = net.grad of(%y : !v) seeds(%dy : !v) wrt(%x : !v) -> !v
  return %dx : !v
}

// Only the wanted operand is differentiated.
// CHECK-LABEL: func @one_operand
// CHECK: %[[DX:.*]] = net.mul %arg2, %arg1
// CHECK-NEXT: return %[[DX]]
func.func @one_operand(%x: !v, %c: !v, %dy: !v) -> !v {
  %y = net.mul %x, %c : !v
  %dx = net.grad of(%y : !v) seeds(%dy : !v) wrt(%x : !v) -> !v
  return %dx : !v
}

// CHECK-LABEL: func @no_effect
// CHECK: net.constant dense<0.000000e+00>
func.func @no_effect(%x: !v, %y: !v, %dy: !v) -> !v {
  %dx = net.grad of(%y : !v) seeds(%dy : !v) wrt(%x : !v) -> !v
  return %dx : !v
}

// A loop's gradient is a reversed loop over what the forward loop has appended.
// CHECK-LABEL: func @loop
// CHECK: %[[SAVED:.*]]:{{.}} = net.loop "t" to <9>
// CHECK: net.loop reversed "[[T:.*]]" to <9> carry(%arg1)
// CHECK: net.slice %[[SAVED]]#{{.}} from <"'[[T]]'", 0>
func.func @loop(%x: !v, %dy: !v) -> !v {
  %y = net.loop "t" to <9> carry(%x) binds [] : (!v) -> !v {
  ^bb0(%h: !v):
    %0 = net.tanh %h : !v
    net.yield %0 : !v
  }
  %dx = net.grad of(%y : !v) seeds(%dy : !v) wrt(%x : !v) -> !v
  return %dx : !v
}

// A branch's gradient takes the same side, and computes that again.
// CHECK-LABEL: func @branch
// CHECK-COUNT-2: net.if %arg2
// CHECK-NEXT: net.exp %arg0
func.func @branch(%x: !v, %dy: !v, %which: tensor<i1>) -> !v {
  %y = net.if %which binds [] : (tensor<i1>) -> !v {
    %0 = net.exp %x : !v
    net.yield %0 : !v
  } else {
    net.yield %x : !v
  }
  %dx = net.grad of(%y : !v) seeds(%dy : !v) wrt(%x : !v) -> !v
  return %dx : !v
}
