// RUN: doppio-opt %s --decompose | FileCheck %s

// CHECK-LABEL: func @softmax_of_rows
// CHECK: net.softmax
func.func @softmax_of_rows(%x: tensor<3x4x1xf32>) -> tensor<3x4x1xf32> {
  %y = net.softmax %x axis 1 : (tensor<3x4x1xf32>) -> tensor<3x4x1xf32>
  return %y : tensor<3x4x1xf32>
}

// CHECK-LABEL: func @softmax_of_columns
// CHECK: net.reduce max
// CHECK: net.reduce sum
func.func @softmax_of_columns(%x: tensor<3x4xf32>) -> tensor<3x4xf32> {
  %y = net.softmax %x axis 0 : (tensor<3x4xf32>) -> tensor<3x4xf32>
  return %y : tensor<3x4xf32>
}

// CHECK-LABEL: func @normalize_columns
// CHECK-COUNT-2: net.reduce sum
func.func @normalize_columns(%x: tensor<3x4xf32>) -> tensor<3x4xf32> {
  %y = net.normalize %x axes [0] epsilon 1.0e-5 : (tensor<3x4xf32>) -> tensor<3x4xf32>
  return %y : tensor<3x4xf32>
}

// CHECK-LABEL: func @matmul_by_one_column
// CHECK: net.reduce sum
func.func @matmul_by_one_column(%a: tensor<3x4xf32>, %b: tensor<4x1xf32>) -> tensor<3x1xf32> {
  %y = net.matmul %a, %b : (tensor<3x4xf32>, tensor<4x1xf32>) -> tensor<3x1xf32>
  return %y : tensor<3x1xf32>
}

// The two phases of the stride are twice as many filters.
// CHECK-LABEL: func @conv_transpose
// CHECK: net.conv %{{.*}} strides [1] {{.*}} -> tensor<1x5x6xf32>
func.func @conv_transpose(%x: tensor<1x5x4xf32>, %w: tensor<2x3x4xf32>) -> tensor<1x10x3xf32> {
  %y = net.conv_transpose %x, %w strides [2] dilations [1] groups 1
      : (tensor<1x5x4xf32>, tensor<2x3x4xf32>) -> tensor<1x10x3xf32>
  return %y : tensor<1x10x3xf32>
}

// CHECK-LABEL: func @stop_gradient
// CHECK-NEXT: return %arg0
func.func @stop_gradient(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = net.stop_gradient %x : tensor<4xf32>
  return %y : tensor<4xf32>
}
