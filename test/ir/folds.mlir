// RUN: doppio-opt %s --canonicalize | FileCheck %s

// CHECK-LABEL: func @reshapes_join
// CHECK-NEXT: net.reshape %arg0 : (tensor<2x3xf32>) -> tensor<3x2xf32>
func.func @reshapes_join(%x: tensor<2x3xf32>) -> tensor<3x2xf32> {
  %0 = net.reshape %x : (tensor<2x3xf32>) -> tensor<6xf32>
  %1 = net.reshape %0 : (tensor<6xf32>) -> tensor<3x2xf32>
  return %1 : tensor<3x2xf32>
}

// CHECK-LABEL: func @transposes_compose
// CHECK-NEXT: net.transpose %arg0 [1, 2, 0]
func.func @transposes_compose(%x: tensor<2x3x4xf32>) -> tensor<3x4x2xf32> {
  %0 = net.transpose %x [1, 0, 2] : (tensor<2x3x4xf32>) -> tensor<3x2x4xf32>
  %1 = net.transpose %0 [0, 2, 1] : (tensor<3x2x4xf32>) -> tensor<3x4x2xf32>
  return %1 : tensor<3x4x2xf32>
}

// CHECK-LABEL: func @reversal_stays
// CHECK-NEXT: net.slice
func.func @reversal_stays(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = net.slice %x from <3> by [-1] : (tensor<4xf32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}
