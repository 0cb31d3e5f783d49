// RUN: doppio-opt %s --add-updates="optimizer=sgd" | FileCheck %s --check-prefix=SGD
// RUN: doppio-opt %s --add-updates="optimizer=adam" | FileCheck %s --check-prefix=ADAM
// RUN: doppio-opt %s --add-updates="optimizer=sgd data-parallel" | FileCheck %s --check-prefix=RANKS

// Plain descent writes only the rows that have a gradient.
// SGD: net.argsort
// SGD: %[[NEXT:.*]] = net.scatter replace {{.*}} -> tensor<100x4xf32>
// SGD: net.write @table, %[[NEXT]]

// Adam's moments are states, and move every row.
// ADAM-DAG: net.state {{.*}} "optimizer.learning_rate"
// ADAM-DAG: net.state {{.*}} "optimizer.step"
// ADAM-DAG: net.state {{.*}} "optimizer.exp_avg.table"
// ADAM-DAG: net.state {{.*}} "optimizer.exp_avg_sq.table"
// ADAM-NOT: net.scatter replace

// A bucket has one more element, which counts the ranks.
// RANKS: net.all_reduce {{.*}} : tensor<401xf32>

!table = tensor<100x4xf32>
net.state @table "table" = dense<1.0> : !table

func.func @train(%ids: tensor<2xi64>, %rows: tensor<2x4xf32>) {
  %zeros = net.constant dense<0.0> : !table
  %gradient = net.scatter sum %zeros, %ids, %rows axis 0
      : (!table, tensor<2xi64>, tensor<2x4xf32>) -> !table
  net.optimize @table, %gradient : !table
  return
}
