// RUN: doppio-opt %s --split-input-file --verify-diagnostics

func.func @domain(%x: tensor<4xi32>) {
  // expected-error @below {{the element type is i32, but must be a float}}
  %0 = net.exp %x : tensor<4xi32>
  return
}

// -----

func.func @arithmetic_on_bools(%x: tensor<4xi1>) {
  // expected-error @below {{the element type is bool, but must be a number}}
  %0 = net.add %x, %x : tensor<4xi1>
  return
}

// -----

func.func @different_symbols(%a: tensor<?xf32, #net.sizes<"n">>, %b: tensor<?xf32, #net.sizes<"m">>) {
  // expected-error @below {{the shapes differ: f32[n] and f32[m]}}
  %0 = net.compare eq %a, %b
      : (tensor<?xf32, #net.sizes<"n">>, tensor<?xf32, #net.sizes<"m">>)
      -> tensor<?xi1, #net.sizes<"n">>
  return
}

// -----

func.func @condition(%x: tensor<4xf32>) {
  // expected-error @below {{the condition is f32[4], but must be bool[4]}}
  %0 = net.select %x, %x, %x : (tensor<4xf32>, tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @reshape(%x: tensor<2x3xf32>) {
  // expected-error @below {{f32[2,3] has 6 elements, but the new shape [5] has 5}}
  %0 = net.reshape %x : (tensor<2x3xf32>) -> tensor<5xf32>
  return
}

// -----

func.func @permutation(%x: tensor<2x2xf32>) {
  // expected-error @below {{[1,1] is not a permutation}}
  %0 = net.transpose %x [1, 1] : (tensor<2x2xf32>) -> tensor<2x2xf32>
  return
}

// -----

func.func @broadcast(%x: tensor<2xf32>) {
  // expected-error @below {{f32[2] cannot be broadcast to [4]}}
  %0 = net.broadcast %x : (tensor<2xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @slice_beyond_the_end(%x: tensor<4xf32>) {
  // expected-error @below {{the slice reads element 4 of an axis of size 4}}
  %0 = net.slice %x from <0> by [2] : (tensor<4xf32>) -> tensor<3xf32>
  return
}

// -----

func.func @fill(%x: tensor<4xf32>) {
  // expected-error @below {{the fill value is f32[4], but must have rank 0}}
  %0 = net.pad %x, %x from <1> by [1] : (tensor<4xf32>, tensor<4xf32>) -> tensor<6xf32>
  return
}

// -----

func.func @concat(%a: tensor<2x3xf32>, %b: tensor<2x4xf32>) {
  // expected-error @below {{must agree in all sizes but that of axis 0}}
  %0 = net.concat %a, %b axis 0 : (tensor<2x3xf32>, tensor<2x4xf32>) -> tensor<4x3xf32>
  return
}

// -----

func.func @indices(%x: tensor<4xi32>) {
  // expected-error @below {{the indices are i32[4], but must be i64}}
  %0 = net.gather %x, %x axis 0 : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi32>
  return
}

// -----

func.func @updates(%x: tensor<4xf32>, %i: tensor<2xi64>) {
  // expected-error @below {{the updates are f32[4], but must be f32[2]}}
  %0 = net.scatter sum %x, %i, %x axis 0
      : (tensor<4xf32>, tensor<2xi64>, tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @result(%x: tensor<4xf32>) {
  // expected-error @below {{the result is f32[], but must be f32[1]}}
  %0 = net.reduce sum %x axes [0] : (tensor<4xf32>) -> tensor<f32>
  return
}

// -----

func.func @axes(%x: tensor<2x2xf32>) {
  // expected-error @below {{must be distinct and increasing}}
  %0 = net.reduce sum %x axes [1, 0] : (tensor<2x2xf32>) -> tensor<1x1xf32>
  return
}

// -----

func.func @axis(%x: tensor<4xf32>) {
  // expected-error @below {{axis -1 is out of range for rank 1}}
  %0 = net.softmax %x axis -1 : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @window(%x: tensor<2xf32>) {
  // expected-error @below {{a window that spans 5 does not fit}}
  %0 = net.pool max %x window [3] strides [1] dilations [2] : (tensor<2xf32>) -> tensor<1xf32>
  return
}

// -----

func.func @matmul(%x: tensor<2x3xf32>) {
  // expected-error @below {{f32[2,3] has 3 columns, but [2,3] has 2 rows}}
  %0 = net.matmul %x, %x : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @channels(%x: tensor<1x9x4xf32>, %w: tensor<3x2x8xf32>) {
  // expected-error @below {{the input has 4 channels, but the weights expect 2}}
  %0 = net.conv %x, %w strides [1] dilations [1] groups 1
      : (tensor<1x9x4xf32>, tensor<3x2x8xf32>) -> tensor<1x7x8xf32>
  return
}

// -----

func.func @panels(%x: tensor<5x3xf32>, %p: tensor<1x3x8xf32>) {
  // expected-error @below {{1 panels of width 8 do not hold 9 columns}}
  %0 = net.packed_matmul %x, %p : (tensor<5x3xf32>, tensor<1x3x8xf32>) -> tensor<5x9xf32>
  return
}

// -----

func.func @too_few_sizes() {
  // expected-error @below {{2 sizes do not fill i64[3]}}
  %0 = net.sizes <1, 2> : tensor<3xi64>
  return
}

// -----

func.func @missing_state() {
  // expected-error @below {{@nothing is not a state}}
  %0 = net.read @nothing : tensor<f32>
  return
}

// -----

func.func @one_side() {
  // expected-error @below {{compares two sizes, not 1}}
  net.require eq <1> else "never"
  return
}
