"""Small models whose nodes are named after their first outputs."""

import numpy as np

from onnx_graph import name_nodes, parse

STAGES = ["import", "entries", "simplify", "hoist", "split", "autodiff", "update", "unroll"]
STAGES += ["layout", "fuse", "buffers", "kernels", "llvm"]
CPU = ["--cpu", "x86-64-v3", "--triple", "x86_64-linux-gnu"]


def normal(*shape):
    return np.random.default_rng(0).normal(scale=0.3, size=shape).astype(np.float32)


def net(graph, **weights):
    """`graph` is in ONNX's text form. A weight is a shape, or a number for a scalar."""
    arrays = {
        name: normal(*value) if isinstance(value, tuple) else np.array(value, np.float32)
        for name, value in weights.items()
    }
    return name_nodes(parse(graph, **arrays))


def perceptron():
    return net(
        """(float[batch,12] x) => (float[batch,5] out) {
        hidden = Gemm (x, w1, b1)  act = Tanh (hidden)  out = MatMul (act, w2) }""",
        w1=(12, 20),
        b1=(20,),
        w2=(20, 5),
    )


def convolution(attributes="", channels=32, window=3):
    return net(
        f"""(float[1,32,24,24] x) => (act) {{
        conv = Conv <pads = [1,1,1,1] {attributes}> (x, w, b)  act = Relu (conv) }}""",
        w=(32, channels, window, window),
        b=(32,),
    )


def recurrence():
    return net(
        """(float[steps,2,4] x, float[1,2,6] h) => (float[steps,1,2,6] y, float[1,2,6] last) {
        y, last = RNN <hidden_size = 6> (x, w, r, "", "", h) }""",
        w=(1, 6, 4),
        r=(1, 6, 6),
    )


def attention(length=32):
    return net(
        f"""(float[2,{length},8] q, float[2,8,{length}] k, float[2,{length},8] v) => (y) {{
        scores = MatMul (q, k)  p = Softmax (scores)  y = MatMul (p, v) }}"""
    )
