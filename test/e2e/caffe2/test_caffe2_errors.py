"""Nets that are refused, and what the messages say."""

import pytest

from caffe2_nets import Net, declare, fill, floats, init_flags, op

IMAGE = declare("x:f32[batch,4,6,6]")


def test_an_error_names_the_node_and_its_inputs(doppio, tmp_path):
    init = init_flags(tmp_path, fill("conv.w", floats(2, 3, 1, 1)))
    message = doppio.refuses(Net(op("Conv", "x conv.w", "y", kernel=1)).text(), *init, *IMAGE)
    assert message.endswith(
        "node 'y' (Conv): the input has 4 channels, but the weights expect 3\n"
        "  input   'x'       f32[batch,4,6,6]\n"
        "  weights 'conv.w'  f32[2,3,1,1]\n"
    )


def test_all_unsupported_operators_are_listed_at_once(doppio, tmp_path):
    init = init_flags(tmp_path, op("OddFill", "", "w"))
    net = Net(op("Twist", "x w", "a"), op("Twist", "a", "b"), op("Bend", "b", "c"))
    message = doppio.refuses(net.text(), *init)
    assert "unsupported operators: Bend, OddFill, Twist" in message
    assert "Twist: node 'a' and 1 more" in message


def test_a_subnet_is_not_dropped_for_listing_no_outputs(doppio):
    net = Net(op("Abs", "x", "y"), op("Maybe", "x", "", then_net=Net(op("Sqr", "y", "y"))))
    assert "unsupported operator: Maybe" in doppio.refuses(net.text(), *IMAGE)


@pytest.mark.parametrize(
    ("operator", "cause"),
    [
        (op("Relu", "x x", "y"), "it takes 1 input, but has 2"),
        (op("Relu", "x", "y z"), "it names 2 outputs"),
        (op("WeightedSum", "x x x", "y"), "it needs 4 inputs, but has 3"),
        (op("Gather", "x x", "y"), "'x' must hold integers"),
        (op("Softmax", "x", "y", axis=4), "axis 4 is out of range"),
        (op("Softmax", "x", "y", axis=1.5), "'axis' must be an integer"),
        (op("MaxPool", "x", "y"), "'kernel' is missing"),
        (op("MaxPool", "x", "y", kernel=7), "smaller than the window"),
        (op("MaxPool", "x", "y", kernels=[2]), "'kernels' needs 2 values"),
        (op("MaxPool", "x", "y", kernel=2, stride=0), "'stride' must be at least 1"),
        (op("MaxPool", "x", "y", kernel=2, order="CHWN"), "'order' = 'CHWN' is not supported"),
        (op("MaxPool", "x", "y", kernel=2, dilation=2), "'dilation' is not supported"),
        (op("Add", "x x", "y", broadcast=1, axis=2), "does not match the first"),
        (op("Cast", "x", "y", to=4), "'to' = 4 is not supported"),
        (op("Reshape", "x", "y old", shape=[-1, -1]), "more than one -1"),
        (op("Split", "x", "a b c"), "4, is not a multiple of 3"),
        (op("Slice", "x", "y", starts=[0], ends=[1, 1]), "do not fit"),
        (op("Dropout", "x", "y mask", ratio=1.5), "'ratio' must be between"),
        (op("UniformFill", "x", "y", min=2.0), "above the greatest"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_malformed_operators(doppio, operator, cause):
    assert cause in doppio.refuses(Net(operator).text(), *IMAGE)


@pytest.mark.parametrize(
    ("operators", "cause"),
    [
        ([op("GivenTensorFill", "", "w", shape=[3], values=[1.0])], "needs 3 values, but has 1"),
        ([op("XavierFill", "", "w", shape=[2**40, 8])], "too large"),
        ([op("Relu", "absent", "w")], "nothing has written the blob 'absent'"),
        ([op("CreateMutex", "", "w")], "it is a mutex"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_faults_of_the_init_net(doppio, tmp_path, operators, cause):
    net = Net(op("Add", "x w", "y"))
    assert cause in doppio.refuses(net.text(), *init_flags(tmp_path, *operators), *IMAGE)


def test_state_keeps_its_type(doppio, tmp_path):
    net = Net(op("Concat", "log log", "log", axis=0))
    message = doppio.refuses(net.text(), *init_flags(tmp_path, fill("log", floats(2))))
    assert "'log' keeps its value between calls" in message


def test_blobs_without_a_source(doppio):
    net = Net(op("FC", "x w b", "y")).text()
    assert "'w', 'b'; give the net that fills the weights with --init" in doppio.refuses(
        net, *IMAGE
    )
    assert "no blob 'z'" in doppio.refuses(net, *IMAGE, "--output", "z")


def test_an_init_net_is_no_model(doppio):
    assert "this is an init net" in doppio.refuses(Net(fill("w", floats(2))).binary())


def test_a_truncated_net(doppio):
    assert "truncated" in doppio.refuses(
        Net(op("Abs", "x", "y"), op("Abs", "y", "z")).binary()[:-2]
    )


def test_a_syntax_error_has_its_place(doppio):
    assert "line 2, column 9" in doppio.refuses(b"op {\n  type: Relu\n}")
