"""Wherever the compiler runs out of memory, it says so and leaves no file."""

import numpy as np
import pytest

from hostile import assert_refused, needs_cap, run
from onnx_graph import parse

MB = 2**20
pytestmark = needs_cap


@pytest.fixture(scope="module")
def least_cap():
    """Below it, the program cannot be loaded."""
    low, high = 0, 1024
    while high - low > 1:
        middle = (low + high) // 2
        starts = run("--version", cap=middle * MB).returncode == 0
        low, high = (low, middle) if starts else (middle, high)
    return high * MB


@pytest.mark.parametrize("command", ["compile", "verify"])
def test_each_cap_until_one_is_enough(doppio, least_cap, command):
    nodes = "c = MatMul (x, w) r = Relu (c) y = Softmax (r)"
    model = parse(f"(float[2, 512] x) => (y) {{ {nodes} }}", w=np.ones((512, 1024), np.float32))
    out = doppio.folder / "out"
    out.mkdir()
    arguments = [command, doppio.path_of(model)]
    arguments += ["-o", out / "net.so"] if command == "compile" else []
    caps = [least_cap + int(MB * 1.25**step) for step in range(30)]
    for cap in caps:
        done = run(*arguments, cap=cap)
        if done.returncode == 0:
            break
        assert_refused(done, "memory")
        assert not list(out.iterdir())
    assert done.returncode == 0
    assert cap > caps[0]
