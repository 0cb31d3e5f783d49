// RUN: doppio-opt %s --fuse | FileCheck %s --implicit-check-not=net.kernel

// CHECK-LABEL: func @chain
// CHECK: net.kernel %arg0
func.func @chain(%x: tensor<2x3xf32>) -> tensor<1x3xf32> {
  %0 = net.exp %x : tensor<2x3xf32>
  %1 = net.slice %0 from <1, 0> by [1, 1] : (tensor<2x3xf32>) -> tensor<1x3xf32>
  %2 = net.neg %1 : tensor<1x3xf32>
  return %2 : tensor<1x3xf32>
}

// CHECK-LABEL: func @view
// CHECK-NEXT: net.reshape
func.func @view(%x: tensor<2x3xf32>) -> tensor<6xf32> {
  %0 = net.reshape %x : (tensor<2x3xf32>) -> tensor<6xf32>
  return %0 : tensor<6xf32>
}

// A product takes its epilogue, but reads its operands from memory.
// CHECK-LABEL: func @product
// CHECK: net.kernel
// CHECK: net.neg
// CHECK: net.kernel
// CHECK: net.packed_matmul
// CHECK-NEXT: net.relu
func.func @product(%x: tensor<5x3xf32>, %w: tensor<1x3x8xf32>) -> tensor<5x8xf32> {
  %0 = net.neg %x : tensor<5x3xf32>
  %1 = net.packed_matmul %0, %w : (tensor<5x3xf32>, tensor<1x3x8xf32>) -> tensor<5x8xf32>
  %2 = net.relu %1 : tensor<5x8xf32>
  return %2 : tensor<5x8xf32>
}

// Overlapping windows would compute each element several times.
// CHECK-LABEL: func @work_under_a_window
// CHECK-COUNT-2: net.kernel
func.func @work_under_a_window(%x: tensor<8xf32>) -> tensor<6xf32> {
  %0 = net.exp %x : tensor<8xf32>
  %1 = net.pool max %0 window [3] strides [1] dilations [1] : (tensor<8xf32>) -> tensor<6xf32>
  return %1 : tensor<6xf32>
}

// A row's sum is computed outside the loop along the row.
// CHECK-LABEL: func @sum_of_each_row
// CHECK: net.kernel
func.func @sum_of_each_row(%x: tensor<3x8xf32>) -> tensor<3x8xf32> {
  %0 = net.reduce sum %x axes [1] : (tensor<3x8xf32>) -> tensor<3x1xf32>
  %1 = net.broadcast %0 : (tensor<3x1xf32>) -> tensor<3x8xf32>
  %2 = net.div %x, %1 : tensor<3x8xf32>
  return %2 : tensor<3x8xf32>
}

// A column's sum would be computed again for each row.
// CHECK-LABEL: func @sum_of_each_column
// CHECK-COUNT-2: net.kernel
func.func @sum_of_each_column(%x: tensor<3x8xf32>) -> tensor<3x8xf32> {
  %0 = net.reduce sum %x axes [0] : (tensor<3x8xf32>) -> tensor<1x8xf32>
  %1 = net.broadcast %0 : (tensor<1x8xf32>) -> tensor<3x8xf32>
  %2 = net.div %x, %1 : tensor<3x8xf32>
  return %2 : tensor<3x8xf32>
}

// CHECK-LABEL: func @two_results
// CHECK: %[[BOTH:.*]]:2 = net.kernel
// CHECK: return %[[BOTH]]#1, %[[BOTH]]#0
func.func @two_results(%x: tensor<8xf32>) -> (tensor<8xf32>, tensor<8xf32>) {
  %0 = net.exp %x : tensor<8xf32>
  %1 = net.neg %0 : tensor<8xf32>
  return %0, %1 : tensor<8xf32>, tensor<8xf32>
}

// A check needs its condition before the kernel that follows it.
// CHECK-LABEL: func @check
// CHECK: net.kernel
// CHECK: net.check
// CHECK: net.kernel
func.func @check(%x: tensor<i1>) -> tensor<i1> {
  %0 = net.not %x : tensor<i1>
  net.check %0 else "true" : tensor<i1>
  %1 = net.xor %0, %x : tensor<i1>
  return %1 : tensor<i1>
}
