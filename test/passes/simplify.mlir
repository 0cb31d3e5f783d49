// RUN: doppio-opt %s --simplify | FileCheck %s

// CHECK-LABEL: func @times_one
// CHECK-NEXT: return %arg0
func.func @times_one(%x: tensor<4xf32>) -> tensor<4xf32> {
  %one = net.constant dense<1.0> : tensor<4xf32>
  %y = net.mul %one, %x : tensor<4xf32>
  return %y : tensor<4xf32>
}

// Infinity times zero is NaN.
// CHECK-LABEL: func @times_zero
// CHECK: net.mul
func.func @times_zero(%x: tensor<4xf32>) -> tensor<4xf32> {
  %zero = net.constant dense<0.0> : tensor<4xf32>
  %y = net.mul %x, %zero : tensor<4xf32>
  return %y : tensor<4xf32>
}

// Only a power of two has an exact reciprocal.
// CHECK-LABEL: func @reciprocals
// CHECK: net.mul %arg0
// CHECK: net.div
func.func @reciprocals(%x: tensor<4xf32>) -> tensor<4xf32> {
  %four = net.constant dense<4.0> : tensor<4xf32>
  %three = net.constant dense<3.0> : tensor<4xf32>
  %y = net.div %x, %four : tensor<4xf32>
  %z = net.div %y, %three : tensor<4xf32>
  return %z : tensor<4xf32>
}

// CHECK-LABEL: func @square
// CHECK-NEXT: net.mul %arg0, %arg0
func.func @square(%x: tensor<4xf32>) -> tensor<4xf32> {
  %two = net.constant dense<2.0> : tensor<4xf32>
  %y = net.pow %x, %two : tensor<4xf32>
  return %y : tensor<4xf32>
}

// CHECK-LABEL: func @compute_before_broadcast
// CHECK: net.exp {{.*}} : tensor<1x4xf32>
func.func @compute_before_broadcast(%x: tensor<4xf32>) -> tensor<9x4xf32> {
  %rows = net.broadcast %x : (tensor<4xf32>) -> tensor<9x4xf32>
  %y = net.exp %rows : tensor<9x4xf32>
  return %y : tensor<9x4xf32>
}

// CHECK-LABEL: func @transpose_of_a_row
// CHECK-NEXT: net.reshape
func.func @transpose_of_a_row(%x: tensor<1x4xf32>) -> tensor<4x1xf32> {
  %y = net.transpose %x [1, 0] : (tensor<1x4xf32>) -> tensor<4x1xf32>
  return %y : tensor<4x1xf32>
}

// CHECK-LABEL: func @slices_join
// CHECK-NEXT: net.slice %arg0 from <7> by [-4]
func.func @slices_join(%x: tensor<9xf32>) -> tensor<2xf32> {
  %odd = net.slice %x from <1> by [2] : (tensor<9xf32>) -> tensor<4xf32>
  %y = net.slice %odd from <3> by [-2] : (tensor<4xf32>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}

// CHECK-LABEL: func @pads_join
// CHECK-NEXT: net.pad %arg0, %arg1 from <3>
func.func @pads_join(%x: tensor<4xf32>, %fill: tensor<f32>) -> tensor<9xf32> {
  %y = net.pad %x, %fill from <1> by [1] : (tensor<4xf32>, tensor<f32>) -> tensor<5xf32>
  %z = net.pad %y, %fill from <2> by [1] : (tensor<5xf32>, tensor<f32>) -> tensor<9xf32>
  return %z : tensor<9xf32>
}

// What the first pad crops must not come back.
// CHECK-LABEL: func @cropping_pad
// CHECK-COUNT-2: net.pad
func.func @cropping_pad(%x: tensor<4xf32>, %fill: tensor<f32>) -> tensor<9xf32> {
  %y = net.pad %x, %fill from <-1> by [1] : (tensor<4xf32>, tensor<f32>) -> tensor<5xf32>
  %z = net.pad %y, %fill from <2> by [1] : (tensor<5xf32>, tensor<f32>) -> tensor<9xf32>
  return %z : tensor<9xf32>
}

// CHECK-LABEL: func @slice_of_concat
// CHECK-NEXT: return %arg1
func.func @slice_of_concat(%a: tensor<2xf32>, %b: tensor<2xf32>) -> tensor<2xf32> {
  %both = net.concat %a, %b axis 0 : (tensor<2xf32>, tensor<2xf32>) -> tensor<4xf32>
  %y = net.slice %both from <2> by [1] : (tensor<4xf32>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}

// CHECK-LABEL: func @gather_of_one_row
// CHECK-NEXT: net.slice %arg0 from <2, 0>
func.func @gather_of_one_row(%x: tensor<3x4xf32>) -> tensor<4xf32> {
  %i = net.constant dense<2> : tensor<i64>
  %y = net.gather %x, %i axis 0 : (tensor<3x4xf32>, tensor<i64>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// Pads that tile a tensor between them are a concatenation.
// CHECK-LABEL: func @tiling_pads
// CHECK-NEXT: net.concat %arg1, %arg0 axis 0
func.func @tiling_pads(%a: tensor<2xf32>, %b: tensor<3xf32>) -> tensor<5xf32> {
  %zero = net.constant dense<0.0> : tensor<f32>
  %0 = net.pad %a, %zero from <3> by [1] : (tensor<2xf32>, tensor<f32>) -> tensor<5xf32>
  %1 = net.pad %b, %zero from <0> by [1] : (tensor<3xf32>, tensor<f32>) -> tensor<5xf32>
  %2 = net.add %0, %1 : tensor<5xf32>
  return %2 : tensor<5xf32>
}
