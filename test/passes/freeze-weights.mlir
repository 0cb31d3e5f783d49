// RUN: doppio-opt %s --freeze-weights | FileCheck %s

// CHECK-LABEL: func @weight
// CHECK-NEXT: net.constant dense<2.000000e+00>
func.func @weight() -> tensor<4xf32> {
  %w = net.weight "w" dense<2.0> : tensor<4xf32>
  return %w : tensor<4xf32>
}
