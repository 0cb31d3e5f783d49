// RUN: split-file %s %t
// DEFINE: %{emit} = doppio compile --cpu x86-64-v3 --emit mlir --stop-after kernels -o -

// Whole vectors have no mask, and a tail of a known length is a narrower vector.
// RUN: %{emit} %t/fixed.mlir | FileCheck %s --check-prefix=FIXED --implicit-check-not=masked
// FIXED: arith.negf {{.*}} : vector<3xf32>

// RUN: %{emit} %t/open.mlir | FileCheck %s --check-prefix=OPEN
// OPEN: llvm.load {{.*}} -> vector<8xf32>
// OPEN: llvm.intr.masked.load

// A tile of 6 by 16 keeps its sums in 12 registers.
// RUN: %{emit} %t/tile.mlir | FileCheck %s --check-prefix=TILE
// TILE: %{{.*}}:12 = scf.for
// TILE-COUNT-12: vector.fma

// Identical kernels are emitted once.
// RUN: %{emit} %t/twice.mlir | FileCheck %s --check-prefix=TWICE
// TWICE: func.func {{.*}}kernel.neg
// TWICE-NOT: func.func {{.*}}kernel.neg

//--- fixed.mlir
func.func @run(%x: tensor<67xf32>) -> tensor<67xf32> {
  %y = net.neg %x : tensor<67xf32>
  return %y : tensor<67xf32>
}

//--- open.mlir
func.func @run(%x: tensor<?xf32, #net.sizes<"n">>) -> tensor<?xf32, #net.sizes<"n">> {
  %y = net.neg %x : tensor<?xf32, #net.sizes<"n">>
  return %y : tensor<?xf32, #net.sizes<"n">>
}

//--- tile.mlir
func.func @run(%x: tensor<60x64xf32>, %w: tensor<64x16xf32>) -> tensor<60x16xf32> {
  %y = net.matmul %x, %w : (tensor<60x64xf32>, tensor<64x16xf32>) -> tensor<60x16xf32>
  return %y : tensor<60x16xf32>
}

//--- twice.mlir
func.func @run(%a: tensor<8xf32>, %b: tensor<8xf32>) -> (tensor<8xf32>, tensor<8xf32>) {
  %0 = net.neg %a : tensor<8xf32>
  %1 = net.neg %b : tensor<8xf32>
  return %0, %1 : tensor<8xf32>, tensor<8xf32>
}
