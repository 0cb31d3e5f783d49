// RUN: doppio-opt %s --split-input-file --verify-diagnostics

func.func @seed(%x: tensor<4xf32>, %seed: tensor<f32>) {
  // expected-error @below {{must have a seed of the type of each differentiated value}}
  %0 = net.grad of(%x : tensor<4xf32>) seeds(%seed : tensor<f32>) wrt(%x : tensor<4xf32>)
      -> tensor<4xf32>
  return
}

// -----

func.func @result(%x: tensor<f32>) {
  // expected-error @below {{must have a result of the type of each variable}}
  %0 = net.grad of(%x : tensor<f32>) seeds(%x : tensor<f32>) wrt(%x : tensor<f32>) -> tensor<f64>
  return
}

// -----

func.func @integers(%x: tensor<i32>) {
  // expected-error @below {{the element type is i32, but must be a float}}
  %0 = net.grad of(%x : tensor<i32>) seeds(%x : tensor<i32>) wrt(%x : tensor<i32>) -> tensor<i32>
  return
}
