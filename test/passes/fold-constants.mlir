// RUN: doppio-opt %s --fold-constants --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func @large_broadcast_stays
// CHECK: net.broadcast
// CHECK: net.neg
func.func @large_broadcast_stays() -> tensor<99999x2xi32> {
  %row = net.constant dense<[1, 2]> : tensor<2xi32>
  %rows = net.broadcast %row : (tensor<2xi32>) -> tensor<99999x2xi32>
  %y = net.neg %rows : tensor<99999x2xi32>
  return %y : tensor<99999x2xi32>
}

// CHECK-LABEL: func @small_result_of_a_large_value
// CHECK-NEXT: net.constant dense<49995000>
// CHECK-NEXT: return
func.func @small_result_of_a_large_value() -> tensor<1xi64> {
  %numbers = net.iota : tensor<10000xi64>
  %y = net.reduce sum %numbers axes [0] : (tensor<10000xi64>) -> tensor<1xi64>
  return %y : tensor<1xi64>
}

// CHECK-LABEL: func @weight_stays
// CHECK: net.neg
func.func @weight_stays() -> tensor<2xf32> {
  %w = net.weight "w" dense<1.0> : tensor<2xf32>
  %y = net.neg %w : tensor<2xf32>
  return %y : tensor<2xf32>
}

// A negative step must not become unsigned on its way to an address, as UBSan sees.
// CHECK-LABEL: func @backward_slice
// CHECK: net.constant dense<[5, 3, 1]>
func.func @backward_slice() -> tensor<3xi32> {
  %x = net.constant dense<[1, 2, 3, 4, 5]> : tensor<5xi32>
  %y = net.slice %x from <4> by [-2] : (tensor<5xi32>) -> tensor<3xi32>
  return %y : tensor<3xi32>
}

// CHECK-LABEL: func @check_that_holds
// CHECK-NEXT: return
func.func @check_that_holds() {
  %true = net.constant dense<true> : tensor<i1>
  net.check %true else "never" : tensor<i1>
  return
}

// -----

// expected-error @below {{an index is out of range}}
module {
  func.func @check_that_fails() {
    %false = net.constant dense<false> : tensor<i1>
    net.check %false else "an index is out of range" : tensor<i1>
    return
  }
}
