include "mlir/Pass/PassBase.td"

class NetPass<string name, string text> : Pass<name, "::mlir::ModuleOp"> {
  let summary = text;
}

def FreezeWeights : NetPass<"freeze-weights", "Make constants of the weights">;

def Simplify : NetPass<"simplify", "Rewrite operations into fewer or cheaper ones">;

def FoldConstants : NetPass<"fold-constants", "Evaluate what depends only on constants"> {
  let description = [{
    A constant's memory is freed as soon as its last user has folded. An operation whose result is
    much larger than the constants that it comes from, such as a broadcast, is left for run time.
  }];
}

def SinkTransposes : NetPass<"sink-transposes", "Keep channels last from layer to layer"> {
  let description = [{
    Moves the transpose behind each convolution past the operations that follow it, until it
    cancels against the transpose in front of the next one.
  }];
}

def FoldScales : NetPass<"fold-scales", "Move constant factors of each channel into weights">;

def Decompose : NetPass<"decompose", "Rewrite what has no kernel in terms of what has one">;

def PackWeights : NetPass<"pack-weights", "Cut the right operand of each product into panels">;

def Fuse : NetPass<"fuse", "Group operations into kernels"> {
  let description = [{
    Afterwards an entry computes only in kernels. Between them stand reshapes, which are views.
  }];
}

def PlanBuffers : NetPass<"plan-buffers", "Give each kernel's results a place in the arena">;
