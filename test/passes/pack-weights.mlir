// RUN: doppio-opt %s --pack-weights | FileCheck %s

module attributes {net.target = #net.cpu<
    triple = "x86_64-unknown-linux-gnu", name = "x86-64-v3", features = "avx,avx2,fma",
    vector_bytes = 32, registers = 16, cache_bytes = 524288>} {

// The last panel is filled up.
// CHECK-LABEL: func @matmul
// CHECK: net.pad %arg1
// CHECK: net.packed_matmul %arg0, %{{.*}} : (tensor<60x5xf32>, tensor<2x5x16xf32>)
func.func @matmul(%a: tensor<60x5xf32>, %b: tensor<5x30xf32>) -> tensor<60x30xf32> {
  %y = net.matmul %a, %b : (tensor<60x5xf32>, tensor<5x30xf32>) -> tensor<60x30xf32>
  return %y : tensor<60x30xf32>
}

// Each group has panels of its own.
// CHECK-LABEL: func @grouped
// CHECK: net.packed_conv {{.*}} tensor<2x1x3x4x8xf32>)
func.func @grouped(%x: tensor<1x9x8xf32>, %w: tensor<3x4x10xf32>) -> tensor<1x7x10xf32> {
  %y = net.conv %x, %w strides [1] dilations [1] groups 2
      : (tensor<1x9x8xf32>, tensor<3x4x10xf32>) -> tensor<1x7x10xf32>
  return %y : tensor<1x7x10xf32>
}

// CHECK-LABEL: func @depthwise
// CHECK-NEXT: net.conv
func.func @depthwise(%x: tensor<1x9x8xf32>, %w: tensor<3x1x8xf32>) -> tensor<1x7x8xf32> {
  %y = net.conv %x, %w strides [1] dilations [1] groups 8
      : (tensor<1x9x8xf32>, tensor<3x1x8xf32>) -> tensor<1x7x8xf32>
  return %y : tensor<1x7x8xf32>
}

}
