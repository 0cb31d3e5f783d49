// The stages are pipelines, which lead from the net dialect to LLVM's.
// RUN: doppio-opt %s --stage-entries --stage-simplify --stage-hoist --stage-split \
// RUN:   --stage-autodiff --stage-update --stage-unroll --stage-layout --stage-fuse \
// RUN:   --stage-buffers --stage-kernels --stage-llvm | FileCheck %s
// CHECK: llvm.func {{.*}}kernel.packed_matmul

// A stage that runs too early says so.
// RUN: not doppio-opt %s --stage-fuse 2>&1 | FileCheck %s --check-prefix=EARLY
// EARLY: net.matmul has no kernel; run the stages before 'fuse' first

module attributes {net.target = #net.cpu<
    triple = "x86_64-unknown-linux-gnu", name = "x86-64-v3", features = "avx,avx2,fma",
    vector_bytes = 32, registers = 16, cache_bytes = 524288>} {
  func.func @run(%x: tensor<2x3xf32>) -> tensor<2x4xf32> {
    %w = net.weight "w" dense<2.0> : tensor<3x4xf32>
    %y = net.matmul %x, %w : (tensor<2x3xf32>, tensor<3x4xf32>) -> tensor<2x4xf32>
    return %y : tensor<2x4xf32>
  }
}
