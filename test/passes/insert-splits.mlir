// RUN: doppio-opt %s --insert-splits | FileCheck %s

!v = tensor<4xf32>

// A value that one operation reads twice is split too.
// CHECK-LABEL: func @square
// CHECK: %[[X:.*]]:2 = net.split %arg0 "X"
// CHECK: net.mul %[[X]]#0, %[[X]]#1
func.func @square(%x: !v {net.name = "X"}, %dy: !v) -> !v {
  %y = net.mul %x, %x : !v
  %dx = net.grad of(%y : !v) seeds(%dy : !v) wrt(%x : !v) -> !v
  return %dx : !v
}

// Only uses on a path from a variable to a differentiated value count.
// CHECK-LABEL: func @off_the_path
// CHECK-NOT: net.split
func.func @off_the_path(%x: !v, %c: !v, %dy: !v) -> (!v, !v) {
  %aside = net.exp %x : !v
  %stopped = net.stop_gradient %x : !v
  %0 = net.mul %c, %c : !v
  %1 = net.mul %0, %stopped : !v
  %y = net.mul %1, %x : !v
  %dx = net.grad of(%y : !v) seeds(%dy : !v) wrt(%x : !v) -> !v
  return %dx, %aside : !v, !v
}

// All uses in a loop are one use outside it.
// CHECK-LABEL: func @captured
// CHECK: %[[X:.*]]:2 = net.split %arg0
// CHECK: net.loop {{.*}} carry(%[[X]]#0)
// CHECK: :2 = net.split %[[X]]#1
func.func @captured(%x: !v, %dy: !v) -> !v {
  %y = net.loop "t" to <3> carry(%x) binds [] : (!v) -> !v {
  ^bb0(%h: !v):
    %0 = net.mul %h, %x : !v
    %1 = net.add %0, %x : !v
    net.yield %1 : !v
  }
  %dx = net.grad of(%y : !v) seeds(%dy : !v) wrt(%x : !v) -> !v
  return %dx : !v
}
