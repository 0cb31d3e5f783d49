// RUN: doppio-opt %s --fuse --plan-buffers | FileCheck %s

// The third value takes the place of the first, and the last is the entry's result.
// CHECK-LABEL: func @reuse
// CHECK-SAME: net.arena = #net.sizes<128>
// CHECK: at <0>
// CHECK: at <64>
// CHECK: at <0>
// CHECK: at <-1>
func.func @reuse(%x: tensor<5xf32>) -> tensor<5xf32> {
  %0 = net.cumulate sum %x axis 0 : (tensor<5xf32>) -> tensor<5xf32>
  %1 = net.cumulate sum %0 axis 0 : (tensor<5xf32>) -> tensor<5xf32>
  %2 = net.cumulate sum %1 axis 0 : (tensor<5xf32>) -> tensor<5xf32>
  %3 = net.cumulate sum %2 axis 0 : (tensor<5xf32>) -> tensor<5xf32>
  return %3 : tensor<5xf32>
}

// CHECK-LABEL: func @run_time_sizes
// CHECK-SAME: net.arena = #net.sizes<"128*n">
// CHECK: at <0>
// CHECK: at <"64*n">
func.func @run_time_sizes(%x: tensor<?x16xf32, #net.sizes<"n">>)
    -> tensor<?x16xf32, #net.sizes<"n">> {
  %0 = net.cumulate sum %x axis 0
      : (tensor<?x16xf32, #net.sizes<"n">>) -> tensor<?x16xf32, #net.sizes<"n">>
  %1 = net.cumulate sum %0 axis 0
      : (tensor<?x16xf32, #net.sizes<"n">>) -> tensor<?x16xf32, #net.sizes<"n">>
  %2 = net.cumulate sum %1 axis 0
      : (tensor<?x16xf32, #net.sizes<"n">>) -> tensor<?x16xf32, #net.sizes<"n">>
  return %2 : tensor<?x16xf32, #net.sizes<"n">>
}

// Of two results that are one value, the second is copied.
// CHECK-LABEL: func @returned_twice
// CHECK: return {net.in_place = array<i64: 0>}
func.func @returned_twice(%x: tensor<5xf32>) -> (tensor<5xf32>, tensor<5xf32>) {
  %0 = net.neg %x : tensor<5xf32>
  return %0, %0 : tensor<5xf32>, tensor<5xf32>
}

!v = tensor<5xf32>
net.state @state "state" = dense<0.0> : !v

// CHECK-LABEL: func @state_in_place
// CHECK: net.write @state, %{{.*}} {net.in_place
func.func @state_in_place() {
  %0 = net.read @state : !v
  %1 = net.neg %0 : !v
  net.write @state, %1 : !v
  return
}

// State is not touched while the call can still fail, so its next value lives until the end.
// CHECK-LABEL: func @state_before_a_check
// CHECK: at <0>
// CHECK: at <64>
func.func @state_before_a_check(%x: !v, %ok: tensor<i1>) -> !v {
  %0 = net.neg %x : !v
  net.write @state, %0 : !v
  net.check %ok else "not ok" : tensor<i1>
  %1 = net.cumulate sum %x axis 0 : (!v) -> !v
  %2 = net.cumulate sum %1 axis 0 : (!v) -> !v
  return %2 : !v
}

// A carried value is overwritten only by a kernel that reads it element by element.
// CHECK-LABEL: func @carried
// CHECK: net.yield {net.in_place = array<i64: 0>}
func.func @carried(%x: !v) -> (!v, !v) {
  %y:2 = net.loop "t" to <9> carry(%x, %x) binds [] : (!v, !v) -> (!v, !v) {
  ^bb0(%a: !v, %b: !v):
    %0 = net.neg %a : !v
    %1 = net.slice %b from <4> by [-1] : (!v) -> !v
    net.yield %0, %1 : !v, !v
  }
  return %y#0, %y#1 : !v, !v
}

// What has a size that data decides lies in a slot.
// CHECK-LABEL: func @slot
// CHECK: at <-2>
func.func @slot(%n: tensor<i64>) -> tensor<?xi64, #net.sizes<"n">> {
  net.bind "n" = %n : tensor<i64>
  %0 = net.iota : tensor<?xi64, #net.sizes<"n">>
  return %0 : tensor<?xi64, #net.sizes<"n">>
}

// CHECK-LABEL: func @state_before_a_loop_that_cannot_fail
// CHECK: net.write @state, %{{.*}} {net.in_place
func.func @state_before_a_loop_that_cannot_fail(%x: !v) -> tensor<15xf32> {
  %0 = net.neg %x : !v
  net.write @state, %0 : !v
  %1 = net.loop parallel "t" to <3> carry() binds [] : () -> tensor<15xf32> {
    net.yield %x : !v
  }
  return %1 : tensor<15xf32>
}

// CHECK-LABEL: func @state_before_a_loop_that_can_be_cancelled
// CHECK: net.write @state, %{{[0-9]+}} :
func.func @state_before_a_loop_that_can_be_cancelled(%x: !v) -> tensor<15xf32> {
  %0 = net.neg %x : !v
  net.write @state, %0 : !v
  %1 = net.loop "t" to <3> carry() binds [] : () -> tensor<15xf32> {
    net.yield %x : !v
  }
  return %1 : tensor<15xf32>
}

// CHECK-LABEL: func @state_before_a_branch_that_checks
// CHECK: net.write @state, %{{[0-9]+}} :
func.func @state_before_a_branch_that_checks(%x: !v, %ok: tensor<i1>) {
  %0 = net.neg %x : !v
  net.write @state, %0 : !v
  net.if %ok binds [] : (tensor<i1>) -> () {
    net.check %ok else "not ok" : tensor<i1>
    net.yield
  } else {
    net.yield
  }
  return
}

// A piece may be a reshaped scalar, which has no rows of its own.
// CHECK-LABEL: func @scalar_pieces
// CHECK: net.yield {net.in_place = array<i64: 0>} %{{.*}} : tensor<1xf32>
func.func @scalar_pieces(%x: tensor<f32>) -> tensor<3xf32> {
  %y = net.loop reversed "t" to <3> carry() binds [] : () -> tensor<3xf32> {
    %0 = net.neg %x : tensor<f32>
    %1 = net.reshape %0 : (tensor<f32>) -> tensor<1xf32>
    net.yield %1 : tensor<1xf32>
  }
  return %y : tensor<3xf32>
}
