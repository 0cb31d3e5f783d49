// RUN: doppio-opt %s --set-out-entries | FileCheck %s --check-prefix=PLAIN
// RUN: doppio-opt %s --set-out-entries="loss=y" | FileCheck %s --check-prefix=GRAD
// RUN: doppio-opt %s --set-out-entries="grad-of=y wrt=x" | FileCheck %s --check-prefix=SEED
// RUN: doppio-opt %s --set-out-entries="loss-fn=mse trains freeze=b" \
// RUN:   | FileCheck %s --check-prefix=TRAIN
// RUN: not doppio-opt %s --set-out-entries="loss=z" 2>&1 | FileCheck %s --check-prefix=UNKNOWN

// Without a loss, weights become constants.
// PLAIN-NOT: net.weight
// PLAIN: net.constant dense<2.000000e+00>

// By default, the gradients of the weights are returned.
// GRAD: func @run({{.*}}"w_grad"{{.*}}"b_grad"
// GRAD: net.grad

// A seed is a new input.
// SEED: func @run({{.*}}"y_grad"{{.*}}) -> ({{.*}}"x_grad"

// Only a trained weight is a state. Both entries read it, and only `train` takes targets.
// TRAIN: net.state @[[W:.*]] "w"
// TRAIN-NOT: net.state
// TRAIN: func @train({{.*}}"targets"{{.*}}) -> ({{.*}}"loss"
// TRAIN: net.optimize @[[W]]
// TRAIN: func @run(%arg0: tensor<4xf32> {net.name = "x"}) ->
// TRAIN: net.read @[[W]]

// UNKNOWN: the model has no value named 'z' to differentiate

!v = tensor<4xf32>
func.func @run(%x: !v {net.name = "x"}) -> (!v {net.name = "y"}) {
  %w = net.weight "w" dense<2.0> : !v
  %b = net.weight "b" dense<3.0> : !v
  %0 = net.mul %x, %w : !v
  %y = net.add %0, %b : !v
  net.label wrt "x" %x : !v
  net.label "y" %y : !v
  return %y : !v
}
