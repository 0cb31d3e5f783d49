"""The part of doppio-run's command line that the benchmark uses, with the same way of timing."""

import argparse
import json
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.agreement import Arrays, load_arrays

# As in tools/doppio-run/Benchmark.cpp.
WARM_UP_MS = 200
MEASURE_MS = 1000
LEAST_SAMPLES = 3

Call = Callable[[], Arrays]


def sample_ms(call: Call, total_ms: float, least: int) -> list[float]:
    samples: list[float] = []
    while total_ms > 0 or len(samples) < least:
        start = time.perf_counter()
        call()
        samples.append((time.perf_counter() - start) * 1000)
        total_ms -= samples[-1]
    return samples


def run_peer(load: Callable[[str, Arrays, int], Call]) -> None:
    """`load(model, inputs, threads)` does all that need not be timed, and returns the rest."""
    parser = argparse.ArgumentParser()
    parser.add_argument("model")
    parser.add_argument("--inputs", type=Path, required=True)
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--repeat", type=int, default=1)
    parser.add_argument("--outputs", type=Path)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()

    call = load(options.model, load_arrays(options.inputs), options.threads)
    if options.outputs:
        for _ in range(options.repeat - 1):
            call()
        np.savez(options.outputs, allow_pickle=False, **call())
    if options.json:
        sample_ms(call, WARM_UP_MS, least=1)
        samples = sample_ms(call, MEASURE_MS, LEAST_SAMPLES)
        print(json.dumps({"median_ms": statistics.median(samples)}))
