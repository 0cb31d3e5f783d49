"""Writes an LSTM as a user would write a cell of their own: plain operators in a Scan's body."""

from pathlib import Path

import onnx
from onnx import helper, numpy_helper, parser

from benchmarks.agreement import Arrays

# The input's projection is inside the body, so moving it out of the loop is up to the compiler.
LAYER = """
    h_last{n}, c_last{n}, {outputs} = Scan <num_scan_inputs = 1, body = cell{n} (
        {state} h, {state} c, {state} x_t
    ) => ({state} h_next, {state} c_next, {state} y_t) {{
        from_input = Gemm <transB = 1> (x_t, weight_ih_l{n}, bias_ih_l{n})
        from_state = Gemm <transB = 1> (h, weight_hh_l{n}, bias_hh_l{n})
        gates = Add (from_input, from_state)
        i, f, g, o = Split <axis = 1, num_outputs = 4> (gates)
        input_gate = Sigmoid (i)
        forget_gate = Sigmoid (f)
        candidate = Tanh (g)
        output_gate = Sigmoid (o)
        kept = Mul (forget_gate, c)
        added = Mul (input_gate, candidate)
        c_next = Add (kept, added)
        squashed = Tanh (c_next)
        h_next = Mul (output_gate, squashed)
        y_t = Identity (h_next)
    }}> (zeros, zeros, {inputs})
"""


def write_as_scans(weights: Arrays, steps: int, batch: int, path: Path) -> None:
    """`weights` are those of PyTorch's LSTM with two layers, whose input is as wide as they are."""
    width = weights["weight_hh_l0"].shape[1]
    state, sequence = f"float[{batch},{width}]", f"float[{steps},{batch},{width}]"
    first = LAYER.format(n=0, state=state, inputs="x", outputs="between")
    second = LAYER.format(n=1, state=state, inputs="between", outputs="y")
    graph = parser.parse_graph(f"lstm ({sequence} x) => ({sequence} y) {{ {first} {second} }}")

    graph.initializer.extend(numpy_helper.from_array(v, name) for name, v in weights.items())
    graph.initializer.append(
        helper.make_tensor("zeros", onnx.TensorProto.FLOAT, (batch, width), [0] * (batch * width))
    )
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 18)])
    onnx.checker.check_model(model, full_check=True)
    onnx.save(model, path)
