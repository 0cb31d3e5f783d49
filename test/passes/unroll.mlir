// RUN: doppio-opt %s --unroll=mode=full | FileCheck %s --check-prefix=FULL
// RUN: doppio-opt %s --unroll | FileCheck %s --check-prefix=FULL
// RUN: doppio-opt %s --unroll=mode=3 | FileCheck %s --check-prefix=THREE
// RUN: doppio-opt %s --unroll=mode=none | FileCheck %s --check-prefix=NONE

!v = tensor<4xf32>

// FULL-LABEL: func @short
// FULL-COUNT-4: net.tanh
// FULL-NEXT: return
// NONE: net.loop "t" to <4>
func.func @short(%x: !v) -> !v {
  %y = net.loop "t" to <4> carry(%x) binds [] : (!v) -> !v {
  ^bb0(%h: !v):
    %0 = net.tanh %h : !v
    net.yield %0 : !v
  }
  return %y : !v
}

// FULL-LABEL: func @unknown_length
// FULL-NEXT: net.loop "t" to <"n">

// A second loop runs the turns that remain.
// THREE-LABEL: func @unknown_length
// THREE: net.loop {{.*}} to <"n//3">
// THREE-COUNT-3: net.tanh
// THREE-NEXT: net.yield
// THREE: net.loop
func.func @unknown_length(%x: !v, %steps: tensor<?xf32, #net.sizes<"n">>) -> !v {
  %y = net.loop "t" to <"n"> carry(%x) binds [] : (!v) -> !v {
  ^bb0(%h: !v):
    %0 = net.tanh %h : !v
    net.yield %0 : !v
  }
  return %y : !v
}
