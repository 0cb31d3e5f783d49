// RUN: doppio-opt %s --checkpoint | FileCheck %s --check-prefixes=CHECK,BLOCKS
// RUN: doppio-opt %s --checkpoint=in-blocks=false | FileCheck %s --check-prefixes=CHECK,TURNS

!v = tensor<4xf32>

// CHECK-LABEL: func @differentiated
// BLOCKS: net.loop {{.*}} to <100> {{.*}} recompute
// BLOCKS: net.loop {{.*}} to <100> {{.*}} binds [] :
// TURNS: net.loop "t" to <10000> {{.*}} recompute
func.func @differentiated(%x: !v) -> !v {
  %y = net.loop "t" to <10000> carry(%x) binds [] : (!v) -> !v {
  ^bb0(%h: !v):
    %0 = net.tanh %h : !v
    net.yield %0 : !v
  }
  %dx = net.grad of(%y : !v) seeds(%y : !v) wrt(%x : !v) -> !v
  return %dx : !v
}

// CHECK-LABEL: func @forward_only
// CHECK-NEXT: net.loop "t" to <10000> carry(%arg0) binds [] :
func.func @forward_only(%x: !v) -> !v {
  %y = net.loop "t" to <10000> carry(%x) binds [] : (!v) -> !v {
  ^bb0(%h: !v):
    %0 = net.tanh %h : !v
    net.yield %0 : !v
  }
  return %y : !v
}
