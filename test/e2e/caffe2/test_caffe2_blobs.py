"""Which blobs are inputs, weights, state and results."""

import numpy as np
import pytest

from caffe2_nets import Net, assert_matches, declare, fill, floats, init_flags, op

X, W, BIAS = floats(2, 3), floats(40, 3), floats(40)
DECLARE_X = declare("x:f32[2,3]")


@pytest.mark.parametrize("encode", [Net.text, Net.binary])
def test_init_net_fills_the_weights(doppio, tmp_path, encode):
    init = tmp_path / "init"
    init.write_bytes(encode(Net(fill("w", W), fill("b", BIAS), op("Scale", "b", "b", scale=2.0))))
    net = Net(op("FC", "x w b", "y"), inputs="x w b unused", outputs="y")
    library = doppio.compile(encode(net), "--init", str(init), *DECLARE_X)
    assert_matches(library.run({"x": X})["y"], X @ W.T + 2 * BIAS)


def test_weights_keep_their_names(doppio, tmp_path):
    init = init_flags(tmp_path, fill("fc/w", W), fill("fc/b", BIAS))
    ir = doppio.ir(Net(op("FC", "x fc/w fc/b", "y")).text(), "import", *init, *DECLARE_X)
    assert 'net.weight "fc/w"' in ir


def test_text_may_have_comments_crlf_a_byte_order_mark_and_unknown_fields(doppio):
    text = (
        b'\xef\xbb\xbf# A net.\r\nname: "n" novelty { depth: 3 }\r\n'
        b'op { input: "x" output: "y" type: "Relu" engine: "CUDNN" '
        b"device_option { device_type: 1 } }\r\n"
    )
    assert_matches(doppio.compile(text, *DECLARE_X).run({"x": X})["y"], np.maximum(X, 0))


def test_a_result_is_a_blobs_last_value(doppio):
    net = Net(op("Copy", "x", "before"), op("Sqr", "x", "x"), op("Transpose", "x", "x"))
    results = doppio.compile(net.text(), *DECLARE_X).run({"x": X})
    assert set(results) == {"before", "x"}
    assert_matches(results["before"], X)
    assert_matches(results["x"], X.T**2)


def test_only_what_the_outputs_need_is_imported(doppio):
    net = Net(op("Abs", "x", "h"), op("Frobnicate", "h labels", "loss"), outputs="loss")
    results = doppio.compile(net.text(), *DECLARE_X, "--output", "h").run({"x": X})
    assert_matches(results["h"], abs(X))


def test_blobs_that_are_no_tensors_are_not_returned_by_default(doppio):
    net = Net(op("Dropout", "x", "y mask", is_test=1))
    assert set(doppio.compile(net.text(), *DECLARE_X).run({"x": X})) == {"y"}


def test_a_declared_input_wins_over_the_init_net(doppio, tmp_path):
    init = init_flags(tmp_path, op("ConstantFill", "", "x", shape=[1]))
    library = doppio.compile(Net(op("Abs", "x", "x")).text(), *init, *DECLARE_X)
    assert_matches(library.run({"x": X})["x"], abs(X))


def test_overwritten_blobs_are_state(doppio, tmp_path):
    init = init_flags(
        tmp_path,
        op("ConstantFill", "", "total", shape=[2, 3]),
        op("ConstantFill", "", "calls", shape=[1], value=10),
        op("CreateMutex", "", "lock"),
    )
    net = Net(
        op("Copy", "total", "before"),
        op("Add", "total x", "total"),
        op("AtomicIter", "lock calls", "calls"),
        outputs="before calls",
    )
    results = doppio.compile(net.text(), *init, *DECLARE_X).run({"x": X}, repeat=4)
    assert_matches(results["before"], 3 * X)
    assert_matches(results["calls"], [14])


def test_random_fills_are_reproducible_and_have_their_distributions(doppio, tmp_path):
    shape = [50, 200]
    init = init_flags(
        tmp_path,
        op("XavierFill", "", "xavier", shape=shape),
        op("XavierFill", "", "again", shape=shape),
        op("MSRAFill", "", "msra", shape=shape),
        op("GaussianFill", "", "normal", shape=shape, mean=3.0, std=2.0),
        op("UniformIntFill", "", "dice", shape=shape, min=1, max=6),
    )
    net = Net(op("Abs", "x", "y"), outputs="y xavier again msra normal dice").text()
    first, second = (doppio.compile(net, *init, *DECLARE_X).run({"x": X}) for _ in range(2))
    np.testing.assert_equal(first, second)
    assert not np.array_equal(first["xavier"], first["again"])
    deviations = [first[name].std() for name in ["xavier", "msra", "normal"]]
    np.testing.assert_allclose(deviations, [200**-0.5, 0.2, 2], rtol=0.05)
    assert first["normal"].mean() == pytest.approx(3, abs=0.1)
    assert set(first["dice"].ravel()) == {1, 2, 3, 4, 5, 6}
