// RUN: doppio-opt %s --fold-scales --fold-constants | FileCheck %s

// CHECK-LABEL: func @scale_of_each_column
// CHECK{LITERAL}: dense<[[2.000000e+00, 3.000000e+00]]>
// CHECK-NOT: net.mul
func.func @scale_of_each_column(%x: tensor<2x1xf32>) -> tensor<2x2xf32> {
  %w = net.constant dense<1.0> : tensor<1x2xf32>
  %scale = net.constant dense<[2.0, 3.0]> : tensor<2xf32>
  %scales = net.broadcast %scale : (tensor<2xf32>) -> tensor<2x2xf32>
  %y = net.matmul %x, %w : (tensor<2x1xf32>, tensor<1x2xf32>) -> tensor<2x2xf32>
  %z = net.mul %y, %scales : tensor<2x2xf32>
  return %z : tensor<2x2xf32>
}

// CHECK-LABEL: func @scale_of_each_row
// CHECK: net.mul
func.func @scale_of_each_row(%x: tensor<2x1xf32>) -> tensor<2x2xf32> {
  %w = net.constant dense<1.0> : tensor<1x2xf32>
  %scale = net.constant dense<[[2.0], [3.0]]> : tensor<2x1xf32>
  %scales = net.broadcast %scale : (tensor<2x1xf32>) -> tensor<2x2xf32>
  %y = net.matmul %x, %w : (tensor<2x1xf32>, tensor<1x2xf32>) -> tensor<2x2xf32>
  %z = net.mul %y, %scales : tensor<2x2xf32>
  return %z : tensor<2x2xf32>
}

// In the weights, it would make NaN of a sum of terms with both signs.
// CHECK-LABEL: func @infinite_scale
// CHECK: net.mul
func.func @infinite_scale(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %w = net.constant dense<1.0> : tensor<2x2xf32>
  %infinity = net.constant dense<0x7F800000> : tensor<1x2xf32>
  %y = net.matmul %x, %w : (tensor<1x2xf32>, tensor<2x2xf32>) -> tensor<1x2xf32>
  %z = net.mul %y, %infinity : tensor<1x2xf32>
  return %z : tensor<1x2xf32>
}
