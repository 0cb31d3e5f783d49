"""ONNX Runtime's CPU provider, with all graph optimisations and its default spinning threads."""

import onnxruntime

from benchmarks.agreement import Arrays
from benchmarks.peers.command_line import Call, run_peer


def load(model: str, inputs: Arrays, threads: int) -> Call:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = threads
    options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    names = [result.name for result in session.get_outputs()]
    return lambda: dict(zip(names, session.run(names, inputs), strict=True))


if __name__ == "__main__":
    run_peer(load)
