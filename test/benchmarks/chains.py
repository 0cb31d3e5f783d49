"""Compiles chains of 10,000 and of 100,000 operators, and compares their time and memory.

PYTHONPATH=test .venv/bin/python -m benchmarks.chains
"""

import argparse
import itertools
import multiprocessing
import tempfile
from pathlib import Path

from benchmarks.compilation import Compilation, compile_model
from benchmarks.processes import build_folder
from benchmarks.tables import table

# The operators that a chain goes round, and its flags. Each reads the value before it.
CHAINS = {
    "elementwise": (["Mul", "Sin", "Add", "Tanh"], []),
    "layers": (["MatMul", "Add", "Softmax", "Transpose"], []),
    "open sizes": (["MatMul", "Add", "Tanh", "Softmax"], []),
    "gradient": (["MatMul", "Add", "Tanh", "Mul"], ["--loss", "y", "--wrt", "x"]),
    "training": (["MatMul", "Add", "Tanh", "Mul"], ["--loss", "y", "--optimizer", "sgd"]),
}
WIDTH = 16


def write_chain(name: str, length: int, path: Path) -> None:
    """It runs in a process of its own, whose memory then does not count as the compiler's."""
    import numpy as np
    from onnx import TensorProto, helper, numpy_helper, save

    random = np.random.default_rng(0)
    values = ["x", *(f"v{index}" for index in range(1, length)), "y"]
    nodes, weights = [], []
    for operator, (source, result) in zip(
        itertools.cycle(CHAINS[name][0]), itertools.pairwise(values)
    ):
        inputs = [source]
        if operator in ("Add", "MatMul", "Mul"):
            inputs.append(f"{result}_weight")
            shape = [WIDTH] * (2 if operator == "MatMul" else 1)
            weights.append(numpy_helper.from_array(random.random(shape, np.float32), inputs[1]))
        nodes.append(helper.make_node(operator, inputs, [result]))
    sizes = ["rows" if name == "open sizes" else WIDTH, WIDTH]
    x, y = (helper.make_tensor_value_info(value, TensorProto.FLOAT, sizes) for value in "xy")
    graph = helper.make_graph(nodes, "chain", [x], [y], weights)
    save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)]), path)


def measure(name: str, lengths: list[int], rounds: int) -> list[Compilation]:
    """For each length, the fastest of the rounds, in which the lengths take turns."""
    with tempfile.TemporaryDirectory() as folder:
        models, library = [Path(folder, f"{n}.onnx") for n in lengths], Path(folder, "chain.so")
        with multiprocessing.Pool(1) as pool:
            pool.starmap(write_chain, zip(itertools.repeat(name), lengths, models))
        programs, flags = build_folder() / "bin", CHAINS[name][1]
        costs = [
            [compile_model(programs, model, library, flags) for model in models]
            for _ in range(rounds)
        ]
    return [min(each, key=lambda cost: cost.seconds) for each in zip(*costs, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chains", nargs="*", metavar="CHAIN", help=", ".join(CHAINS))
    parser.add_argument("--length", type=int, default=10_000, help="of the shorter one")
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args()
    if unknown := set(options.chains) - set(CHAINS):
        parser.error(f"there is no chain '{unknown.pop()}'")

    rows = []
    for name in options.chains or CHAINS:
        short, long = measure(name, [options.length, 10 * options.length], options.rounds)
        rows.append(
            {
                "chain": name,
                "seconds": f"{short.seconds:.1f} and {long.seconds:.1f}",
                "growth in time": f"{long.seconds / short.seconds:.1f}×",
                "peak, MB": f"{short.peak_bytes / 1e6:,.0f} and {long.peak_bytes / 1e6:,.0f}",
                "growth in memory": f"{long.peak_bytes / short.peak_bytes:.1f}×",
            }
        )
    print(table(rows))


if __name__ == "__main__":
    main()
