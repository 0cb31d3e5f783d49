import numpy as np

from onnx_graph import Graph, ints

SIZES = [{"n": 1, "m": 3}, {"n": 3, "m": 10}]


def test_reductions(doppio):
    g = Graph()
    x = g.input("n", 4, "m", low=0.1)
    for kind in [
        "Sum",
        "Mean",
        "Prod",
        "Max",
        "Min",
        "L1",
        "L2",
        "SumSquare",
        "LogSum",
        "LogSumExp",
    ]:
        g.op("Reduce" + kind, x, ints(-1, 0), keepdims=0)
    g.op("ReduceMax", x)
    g.op("ReduceSum", x, noop_with_empty_axes=1)
    g.op("ReduceLogSumExp", g.op("Mul", x, np.float32(1000)), ints(1))
    ties = g.op("Round", x)
    g.op("ArgMax", ties, axis=2)
    g.op("ArgMin", ties, axis=1, keepdims=0, select_last_index=1)
    g.op("CumSum", x, np.int64(2))
    g.op("CumSum", x, np.int64(-2), exclusive=1, reverse=1)
    g.check(doppio, *SIZES)


def test_normalization(doppio):
    g = Graph(opset=23)
    x = g.input("n", 6, "m", 4)
    scale, bias, mean, variance = g.weight(6), g.weight(6), g.weight(6), g.weight(6, low=0.1)
    g.op("BatchNormalization", x, scale, bias, mean, variance, epsilon=0.01)
    g.op("BatchNormalization", x, scale, bias, mean, variance, training_mode=1, outputs=3)
    g.op("InstanceNormalization", x, scale, bias)
    g.op("GroupNormalization", x, scale, bias, num_groups=3)
    g.op("LayerNormalization", x, g.weight(4), g.weight(4), outputs=3)
    g.op("RMSNormalization", x, g.weight(4))
    g.op("MeanVarianceNormalization", x)
    g.op("LpNormalization", x, axis=1)
    g.op("LRN", x, size=3, alpha=0.5)
    g.check(doppio, *SIZES)


def test_losses(doppio):
    g = Graph()
    scores, labels = g.input("n", 4, "m"), g.input("n", "m", dtype=np.int64, low=0, high=4)
    weights = g.weight(4, low=0.1)
    for reduction in ["none", "sum", "mean"]:
        g.op("NegativeLogLikelihoodLoss", scores, labels, reduction=reduction)
    g.op("SoftmaxCrossEntropyLoss", scores, labels, weights, ignore_index=2, outputs=2)
    g.check(doppio, *SIZES)
