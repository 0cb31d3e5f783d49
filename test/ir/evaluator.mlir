// RUN: doppio-opt %s --fold-constants | FileCheck %s
//
// e2e/kernels compares the elementwise rules with NumPy.

// CHECK-LABEL: func @transpose
// CHECK-NEXT{LITERAL}: dense<[[1, 4], [2, 5], [3, 6]]>
func.func @transpose() -> tensor<3x2xi32> {
  %x = net.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>
  %y = net.transpose %x [1, 0] : (tensor<2x3xi32>) -> tensor<3x2xi32>
  return %y : tensor<3x2xi32>
}

// CHECK-LABEL: func @slice_backwards
// CHECK-NEXT: dense<[4, 2]>
func.func @slice_backwards() -> tensor<2xi32> {
  %x = net.constant dense<[1, 2, 3, 4]> : tensor<4xi32>
  %y = net.slice %x from <3> by [-2] : (tensor<4xi32>) -> tensor<2xi32>
  return %y : tensor<2xi32>
}

// CHECK-LABEL: func @pad_spreads_and_crops
// CHECK-NEXT: dense<[9, 2, 9, 3, 9]>
func.func @pad_spreads_and_crops() -> tensor<5xi32> {
  %x = net.constant dense<[1, 2, 3, 4]> : tensor<4xi32>
  %fill = net.constant dense<9> : tensor<i32>
  %y = net.pad %x, %fill from <-1> by [2] : (tensor<4xi32>, tensor<i32>) -> tensor<5xi32>
  return %y : tensor<5xi32>
}

// CHECK-LABEL: func @concat
// CHECK-NEXT{LITERAL}: dense<[[1, 1], [2, 2]]>
func.func @concat() -> tensor<2x2xi32> {
  %x = net.constant dense<[[1], [2]]> : tensor<2x1xi32>
  %y = net.concat %x, %x axis 1 : (tensor<2x1xi32>, tensor<2x1xi32>) -> tensor<2x2xi32>
  return %y : tensor<2x2xi32>
}

// CHECK-LABEL: func @gather_clamps
// CHECK-NEXT: dense<[1, 2, 3]>
func.func @gather_clamps() -> tensor<3xi32> {
  %x = net.constant dense<[1, 2, 3]> : tensor<3xi32>
  %i = net.constant dense<[-1, 1, 7]> : tensor<3xi64>
  %y = net.gather %x, %i axis 0 : (tensor<3xi32>, tensor<3xi64>) -> tensor<3xi32>
  return %y : tensor<3xi32>
}

// CHECK-LABEL: func @scatter_repeats_and_drops
// CHECK-NEXT: dense<[1, 6, 3]>
func.func @scatter_repeats_and_drops() -> tensor<3xi32> {
  %x = net.constant dense<[1, 2, 3]> : tensor<3xi32>
  %i = net.constant dense<[1, -1, 1]> : tensor<3xi64>
  %y = net.scatter sum %x, %i, %x axis 0
      : (tensor<3xi32>, tensor<3xi64>, tensor<3xi32>) -> tensor<3xi32>
  return %y : tensor<3xi32>
}

// CHECK-LABEL: func @maximum_of_nothing
// CHECK-NEXT: dense<-128>
func.func @maximum_of_nothing() -> tensor<1xi8> {
  %x = net.constant dense<> : tensor<0xi8>
  %y = net.reduce max %x axes [0] : (tensor<0xi8>) -> tensor<1xi8>
  return %y : tensor<1xi8>
}

// CHECK-LABEL: func @cumulate
// CHECK-NEXT: dense<[2, 6, 24]>
func.func @cumulate() -> tensor<3xi32> {
  %x = net.constant dense<[2, 3, 4]> : tensor<3xi32>
  %y = net.cumulate product %x axis 0 : (tensor<3xi32>) -> tensor<3xi32>
  return %y : tensor<3xi32>
}

// CHECK-LABEL: func @pool
// CHECK-NEXT: dense<[4, 8]>
func.func @pool() -> tensor<2xi32> {
  %x = net.constant dense<[1, 2, 3, 4, 5]> : tensor<5xi32>
  %y = net.pool sum %x window [2] strides [2] dilations [2] : (tensor<5xi32>) -> tensor<2xi32>
  return %y : tensor<2xi32>
}

// CHECK-LABEL: func @softmax_of_large_values
// CHECK-NEXT: dense<[5.000000e-01, 5.000000e-01, 0.000000e+00]>
func.func @softmax_of_large_values() -> tensor<3xf32> {
  %x = net.constant dense<[1.0e9, 1.0e9, 0.0]> : tensor<3xf32>
  %y = net.softmax %x axis 0 : (tensor<3xf32>) -> tensor<3xf32>
  return %y : tensor<3xf32>
}

// CHECK-LABEL: func @normalize
// CHECK-NEXT: dense<[-5.000000e-01, 5.000000e-01]>
func.func @normalize() -> tensor<2xf32> {
  %x = net.constant dense<[4.0, 6.0]> : tensor<2xf32>
  %y = net.normalize %x axes [0] epsilon 3.0 : (tensor<2xf32>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}

// CHECK-LABEL: func @matmul
// CHECK-NEXT{LITERAL}: dense<[[7, 10], [15, 22]]>
func.func @matmul() -> tensor<2x2xi32> {
  %x = net.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi32>
  %y = net.matmul %x, %x : (tensor<2x2xi32>, tensor<2x2xi32>) -> tensor<2x2xi32>
  return %y : tensor<2x2xi32>
}

// CHECK-LABEL: func @conv
// CHECK-NEXT{LITERAL}: dense<[[[21], [32]]]>
func.func @conv() -> tensor<1x2x1xi32> {
  %x = net.constant dense<[[[1], [2], [3]]]> : tensor<1x3x1xi32>
  %w = net.constant dense<[[[1]], [[10]]]> : tensor<2x1x1xi32>
  %y = net.conv %x, %w strides [1] dilations [1] groups 1
      : (tensor<1x3x1xi32>, tensor<2x1x1xi32>) -> tensor<1x2x1xi32>
  return %y : tensor<1x2x1xi32>
}

// CHECK-LABEL: func @conv_transpose
// CHECK-NEXT{LITERAL}: dense<[[[1], [12], [20]]]>
func.func @conv_transpose() -> tensor<1x3x1xi32> {
  %x = net.constant dense<[[[1], [2]]]> : tensor<1x2x1xi32>
  %w = net.constant dense<[[[1]], [[10]]]> : tensor<2x1x1xi32>
  %y = net.conv_transpose %x, %w strides [1] dilations [1] groups 1
      : (tensor<1x2x1xi32>, tensor<2x1x1xi32>) -> tensor<1x3x1xi32>
  return %y : tensor<1x3x1xi32>
}
