// RUN: doppio-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{'n +' is not a size expression}}
func.func private @unfinished() attributes {sizes = #net.sizes<"n +">}

// -----

// expected-error @below {{the size n is divided by 0}}
func.func private @zero_divisor() attributes {sizes = #net.sizes<"n//0">}

// -----

// expected-error @below {{a size is too large}}
func.func private @overflow() attributes {sizes = #net.sizes<"4294967296*4294967296">}

// -----

func.func @unnamed(%x: tensor<?xf32>) {
  // expected-error @below {{must name each of its dynamic sizes}}
  %0 = net.neg %x : tensor<?xf32>
  return
}
