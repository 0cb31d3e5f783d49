"""Writes an LSTM that predicts the next byte of a text, and that text as a data set."""

import argparse
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

STEPS, EMBEDDING, WIDTH = 64, 32, 128


def make_net(symbols: int) -> onnx.ModelProto:
    random = np.random.default_rng(0)

    def uniform(*shape: int) -> NDArray[np.floating]:
        return random.uniform(-(WIDTH**-0.5), WIDTH**-0.5, shape).astype(np.float32)

    constants = {
        "embedding": random.standard_normal((symbols, EMBEDDING), "f4"),
        "lstm.input": uniform(1, 4 * WIDTH, EMBEDDING),
        "lstm.recurrent": uniform(1, 4 * WIDTH, WIDTH),
        "lstm.bias": uniform(1, 8 * WIDTH),
        "dense.weight": uniform(WIDTH, symbols),
        "dense.bias": uniform(symbols),
        "direction_axis": np.array([1]),
    }
    lstm_inputs = ["embedded", "lstm.input", "lstm.recurrent", "lstm.bias"]
    nodes = [
        helper.make_node("Gather", ["embedding", "characters"], ["embedded"]),
        helper.make_node("LSTM", lstm_inputs, ["directions"], hidden_size=WIDTH),
        helper.make_node("Squeeze", ["directions", "direction_axis"], ["states"]),
        helper.make_node("MatMul", ["states", "dense.weight"], ["products"]),
        helper.make_node("Add", ["products", "dense.bias"], ["logits"]),
    ]
    graph = helper.make_graph(
        nodes,
        "characters",
        [helper.make_tensor_value_info("characters", TensorProto.INT64, ["T", "batch"])],
        [helper.make_tensor_value_info("logits", TensorProto.FLOAT, ["T", "batch", symbols])],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    return helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 18)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()

    alphabet, codes = np.unique(np.fromfile(arguments.text, "u1"), return_inverse=True)
    # Each column is a passage, with one more character for its last label.
    passages = np.lib.stride_tricks.sliding_window_view(codes, STEPS + 1)[::STEPS].T.copy()
    np.savez(arguments.folder / "text.npz", characters=passages[:-1], labels=passages[1:])
    onnx.save(make_net(len(alphabet)), arguments.folder / "net.onnx")


if __name__ == "__main__":
    main()
