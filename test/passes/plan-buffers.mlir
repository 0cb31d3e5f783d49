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

// CHECK-LABEL: func @each_result_has_its_own_memory
// CHECK-COUNT-2: net.kernel %arg0 at <-1>
func.func @each_result_has_its_own_memory(%x: tensor<5xf32>) -> (tensor<5xf32>, tensor<5xf32>) {
  return %x, %x : tensor<5xf32>, tensor<5xf32>
}

net.state @state "state" = dense<0.0> : tensor<5xf32>

// State is written at the end of the call, so its next value lives until then.
// CHECK-LABEL: func @next_state
// CHECK: at <0>
// CHECK: at <64>
func.func @next_state(%x: tensor<5xf32>) -> tensor<5xf32> {
  %0 = net.neg %x : tensor<5xf32>
  net.write @state, %0 : tensor<5xf32>
  %1 = net.cumulate sum %x axis 0 : (tensor<5xf32>) -> tensor<5xf32>
  %2 = net.cumulate sum %1 axis 0 : (tensor<5xf32>) -> tensor<5xf32>
  return %2 : tensor<5xf32>
}
