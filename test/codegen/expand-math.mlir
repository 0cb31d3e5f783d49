// RUN: doppio-opt %s --expand-math | FileCheck %s

// CHECK-LABEL: func @polynomials
// CHECK-NOT: math.{{exp|log|tanh}}
func.func @polynomials(%x: vector<8xf32>) -> vector<8xf32> {
  %0 = math.expm1 %x : vector<8xf32>
  %1 = math.log1p %0 : vector<8xf32>
  %2 = math.tanh %1 : vector<8xf32>
  %3 = math.log %2 : vector<8xf32>
  return %3 : vector<8xf32>
}

// CHECK-LABEL: func @instruction
// CHECK: math.sqrt
func.func @instruction(%x: vector<8xf32>) -> vector<8xf32> {
  %0 = math.sqrt %x : vector<8xf32>
  return %0 : vector<8xf32>
}
