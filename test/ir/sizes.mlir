// RUN: doppio-opt %s | doppio-opt | FileCheck %s

// Equal polynomials have one form.
// CHECK-LABEL: func private @polynomials
// CHECK-SAME: <"4*n*s", "4*n*s", "n*n - 1", 3>
func.func private @polynomials() attributes {
  sizes = #net.sizes<"n*s*4", "s*4*n", "(n + 1)*(n - 1)", "n + 3 - n">}

// CHECK-LABEL: func private @exact_quotients
// CHECK-SAME: <"2*n + 1", "2*s", "n - 1", -4>
func.func private @exact_quotients() attributes {
  sizes = #net.sizes<"(8*n + 7)//4", "2*n*s//n", "(n*n - 1)//(n + 1)", "-7//2">}

// A chain of strided layers needs one division.
// CHECK-LABEL: func private @nested_quotients
// CHECK-SAME: <"(h + 3)//4">
func.func private @nested_quotients() attributes {sizes = #net.sizes<"((h + 1)//2 + 1)//2">}

// CHECK-LABEL: func private @provable_extremes
// CHECK-SAME: <"n", "n", "n//2", "min(s, n)">
func.func private @provable_extremes() attributes {
  sizes = #net.sizes<"max(n, 0)", "min(n, n + s)", "min(n, n//2)", "min(n, min(n, s))">}

// A symbol may be 0, and may be 1.
// CHECK-LABEL: func private @unprovable_extremes
// CHECK-SAME: <"max(n, 1)", "max(n - 1, 0)">
func.func private @unprovable_extremes() attributes {
  sizes = #net.sizes<"max(1, n)", "max(n - 1, 0)">}

// CHECK-LABEL: func private @broadcasts
// CHECK-SAME: <"n", 4, "broadcast(s, n)", "broadcast(s, n)">
func.func private @broadcasts() attributes {sizes = #net.sizes<
  "broadcast(1, n)", "broadcast(n, 4)", "broadcast(n, s)", "broadcast(n, broadcast(s, n))">}

// CHECK-LABEL: func private @odd_names
// CHECK-SAME: <"2*'batch size'", "'it''s'", "n">
func.func private @odd_names() attributes {sizes = #net.sizes<"'batch size'*2", "'it''s'", "'n'">}
