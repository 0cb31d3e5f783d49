"""Times many threads, each with an instance of its own, against as many threads as there are CPUs.

PYTHONPATH=test .venv/bin/python -m benchmarks.crowd
"""

import argparse
import os
import tempfile
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np
import onnx

from benchmarks.processes import ROOT, build_c, build_folder, run

PROGRAM = Path(__file__).with_suffix(".c")
LAYERS = """<ir_version: 10, opset_import: ["": 21]> g (float[n,{0}] x) => (float[n,{0}] y) {{
  product = MatMul(x, first)
  hidden = Relu(product)
  y = MatMul(hidden, second)
}}"""


class Measurement(NamedTuple):
    calls_a_second: float
    cpu_seconds_a_call: float
    resident_bytes_grown: float
    heap_bytes_grown: float


class Crowd:
    """Two layers of `width`, for calls of 1 to `rows` rows. Their small integers make each result
    exact, and crowd.c checks them all."""

    def __init__(self, folder: Path, width: int, rows: int) -> None:
        random = np.random.default_rng(0)
        first, second = random.integers(-2, 3, (2, width, width)).astype("f4")
        x = random.integers(-2, 3, (4 * rows, width)).astype("f4")
        x.tofile(folder / "x")
        (np.maximum(x @ first, 0) @ second + 0).tofile(folder / "y")
        model = onnx.parser.parse_model(LAYERS.format(width))
        for name, weight in [("first", first), ("second", second)]:
            model.graph.initializer.append(onnx.numpy_helper.from_array(weight, name))
        source, library = folder / "layers.onnx", folder / "layers.so"
        onnx.save(model, source)
        run([build_folder() / "bin/doppio", "compile", source, "-o", library])
        build_c(PROGRAM, folder / "crowd", ["-I", ROOT, "-pthread", "-Wl,--no-as-needed", library])
        self.folder, self.rows = folder, rows

    def measure(self, threads: int, workers: int, calls: int) -> Measurement:
        """`workers` is each instance's `num_threads`."""
        numbers = map(str, (threads, workers, calls, self.rows))
        output = run([self.folder / "crowd", *numbers, self.folder / "x", self.folder / "y"])
        return Measurement(*map(float, output.split()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=8)
    parser.add_argument("--cpus", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine")
    options = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: options.cpus])

    def throughput(measured: Measurement) -> float:
        if options.cpu_time:
            return float(options.cpus / measured.cpu_seconds_a_call)
        return measured.calls_a_second

    print(f"| width | num_threads | threads | calls a second | of {options.cpus} threads with 1 |")
    print("|---|---|---|---|---|")
    sides = [(count, workers) for workers in (1, 0) for count in (options.cpus, options.threads)]
    for width, rows, calls in [(64, 8, 100_000), (128, 32, 10_000), (512, 64, 500)]:
        with tempfile.TemporaryDirectory() as folder:
            crowd = Crowd(Path(folder), width, rows)
            rounds = [
                [throughput(crowd.measure(*side, calls)) for side in sides]
                for _ in range(options.rounds)
            ]
        speeds = [median(side) for side in zip(*rounds, strict=True)]
        for (count, workers), speed in zip(sides, speeds, strict=True):
            cells = [
                width,
                workers or "default",
                count,
                f"{speed:,.0f}",
                f"{speed / speeds[0]:.0%}",
            ]
            print("|", " | ".join(map(str, cells)), "|")


if __name__ == "__main__":
    main()
