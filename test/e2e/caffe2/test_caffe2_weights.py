"""--weights, which replaces a model's weights and first states by those of a safetensors file."""

import json

import numpy as np
import pytest

from caffe2_nets import Net, assert_matches, declare, fill, floats, init_flags, op

NET = Net(op("Mul", "x w", "y"), op("Iter", "n", "n"), outputs="y n").text()
W = floats(100)


def with_header(header, data=b""):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + data


def safetensors(arrays):
    header, data = {"__metadata__": {"note": "[[["}}, b""
    for name, array in arrays.items():
        header[name] = {
            "dtype": f"{array.dtype.kind.upper()}{8 * array.itemsize}",
            "shape": array.shape,
            "data_offsets": [len(data), len(data) + array.nbytes],
        }
        data += array.tobytes()
    return with_header(header, data)


def described(**changes):
    entry = {"dtype": "F32", "shape": [100], "data_offsets": [0, 400]}
    return with_header({"w": entry | changes}, W.tobytes())


def flags_for(folder, content):
    (folder / "weights").write_bytes(content)
    init = init_flags(folder, fill("w", 0 * W), fill("n", np.int64([0])))
    return [*init, *declare("x:f32[100]"), "--weights", str(folder / "weights")]


def test_weights_and_state_are_replaced(doppio, tmp_path):
    arrays = {"random.state": np.uint8([1]), "w": W, "n": np.int64([7]), "optimizer.w.m": W}
    got = doppio.compile(NET, *flags_for(tmp_path, safetensors(arrays))).run({"x": W})
    assert_matches(got["y"], W * W)
    assert got["n"] == 8


FAULTS = {
    "no weight or state named 'v'": safetensors({"w": W, "v": W}),
    "'w' is f32[99], but in the model it is f32[100]": safetensors({"w": W[1:]}),
    "'w' is f64[100]": safetensors({"w": W.astype("f8")}),
    "no weights": safetensors({}),
    "too short": b"abc",
    "length of its header": b"\xff" * 16,
    "not JSON": with_header(b"{"),
    "not a JSON object": with_header([]),
    "nested too deeply": with_header(b"[" * 100_000),
    "truncated": safetensors({"w": W})[:-1],
    "inside the file": described(data_offsets=[400, 0]),
    "not negative": described(shape=[-100]),
    "too large": described(shape=[2**62, 2**62]),
    "needs 404 bytes": described(shape=[101]),
    "'F8_E4M3' is not supported": described(dtype="F8_E4M3"),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_file_that_does_not_fit(doppio, tmp_path, cause):
    assert cause in doppio.refuses(NET, *flags_for(tmp_path, FAULTS[cause]))
