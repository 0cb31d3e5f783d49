// RUN: doppio-opt %s --hoist-invariants | FileCheck %s

!v = tensor<1xf32>
!x = tensor<?xf32, #net.sizes<"n">>

// CHECK-LABEL: func @out_of_both_loops
// CHECK-NEXT: net.exp
// CHECK-NEXT: net.loop "i"
func.func @out_of_both_loops(%x: !v) -> !v {
  %y = net.loop "i" to <3> carry(%x) binds [] : (!v) -> !v {
  ^bb0(%a: !v):
    %inner = net.loop "j" to <3> carry(%a) binds [] : (!v) -> !v {
    ^bb0(%b: !v):
      %0 = net.exp %x : !v
      %1 = net.mul %b, %0 : !v
      net.yield %1 : !v
    }
    net.yield %inner : !v
  }
  return %y : !v
}

// The first element exists only if a turn runs.
// CHECK-LABEL: func @needs_a_turn
// CHECK-NEXT: net.loop
// CHECK: net.slice
func.func @needs_a_turn(%x: !x) -> !x {
  %y = net.loop "t" to <"n"> carry() binds [] : () -> !x {
    %0 = net.slice %x from <0> by [1] : (!x) -> !v
    net.yield %0 : !v
  }
  return %y : !x
}

// So does an element whose place depends on the number of turns.
// CHECK-LABEL: func @needs_a_turn_for_its_start
// CHECK-NEXT: net.loop
// CHECK: net.slice
func.func @needs_a_turn_for_its_start(%x: !x, %table: tensor<8xf32>) -> !x {
  %y = net.loop "t" to <"n"> carry() binds [] : () -> !x {
    %0 = net.slice %table from <"n - 1"> by [1] : (tensor<8xf32>) -> !v
    net.yield %0 : !v
  }
  return %y : !x
}
