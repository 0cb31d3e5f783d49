// RUN: doppio-opt %s --sink-transposes --canonicalize | FileCheck %s

// CHECK-LABEL: func @transposes_cancel
// CHECK-NOT: net.transpose
// CHECK: net.pool max {{.*}} window [1, 2, 1]
// CHECK-NOT: net.transpose
// CHECK: return
func.func @transposes_cancel(%x: tensor<2x6x4xf32>, %w: tensor<1x4x4xf32>) -> tensor<2x3x4xf32> {
  %0 = net.conv %x, %w strides [1] dilations [1] groups 1
      : (tensor<2x6x4xf32>, tensor<1x4x4xf32>) -> tensor<2x6x4xf32>
  %1 = net.transpose %0 [0, 2, 1] : (tensor<2x6x4xf32>) -> tensor<2x4x6xf32>
  %2 = net.relu %1 : tensor<2x4x6xf32>
  %3 = net.pool max %2 window [1, 1, 2] strides [1, 1, 2] dilations [1, 1, 1]
      : (tensor<2x4x6xf32>) -> tensor<2x4x3xf32>
  %4 = net.transpose %3 [0, 2, 1] : (tensor<2x4x3xf32>) -> tensor<2x3x4xf32>
  return %4 : tensor<2x3x4xf32>
}

// Flattening mixes the channels with the pixels, so the transpose stops before it.
// CHECK-LABEL: func @flatten
// CHECK: net.transpose
// CHECK: net.reshape
func.func @flatten(%x: tensor<2x6x4xf32>, %w: tensor<1x4x4xf32>) -> tensor<2x24xf32> {
  %0 = net.conv %x, %w strides [1] dilations [1] groups 1
      : (tensor<2x6x4xf32>, tensor<1x4x4xf32>) -> tensor<2x6x4xf32>
  %1 = net.transpose %0 [0, 2, 1] : (tensor<2x6x4xf32>) -> tensor<2x4x6xf32>
  %2 = net.reshape %1 : (tensor<2x4x6xf32>) -> tensor<2x24xf32>
  return %2 : tensor<2x24xf32>
}

// CHECK-LABEL: func @no_convolution
// CHECK: net.transpose
// CHECK: net.relu
func.func @no_convolution(%x: tensor<2x3xf32>) -> tensor<3x2xf32> {
  %0 = net.transpose %x [1, 0] : (tensor<2x3xf32>) -> tensor<3x2xf32>
  %1 = net.relu %0 : tensor<3x2xf32>
  return %1 : tensor<3x2xf32>
}
