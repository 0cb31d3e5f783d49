"""Builds a model of many small nodes, and compares its library with ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from onnx.parser import parse_model
from onnx.reference import ReferenceEvaluator


def ints(*values):
    return np.array(values, np.int64)


def floats(*values):
    return np.array(values, np.float32)


def parse(graph, opset=21, **weights):
    """A model from a graph in ONNX's text form, without its name, and arrays as its weights."""
    opsets = f'["" : {opset}, "ai.onnx.preview.training" : 1]'
    model = parse_model(f"<ir_version: 10, opset_import: {opsets}> main {graph}")
    model.graph.initializer.extend(numpy_helper.from_array(w, name) for name, w in weights.items())
    return model


def name_nodes(model, prefix=""):
    """Names each node after its first output."""
    for node in model.graph.node:
        node.name = prefix + next(filter(None, node.output))
    return model


def compare(doppio, model, *all_feeds):
    """Compiles once, compares with ONNX Runtime on each dict of inputs, and returns the library."""
    library, oracle = doppio.compile(model), _session(model)
    for feeds in all_feeds:
        feeds = {name: np.asarray(array) for name, array in feeds.items()}
        wanted = zip(model.graph.output, oracle.run(None, feeds), strict=True)
        assert_results(library.run(feeds), {output.name: want for output, want in wanted})
    return library


def normal(*shape):
    return np.random.default_rng(0).normal(size=shape).astype(np.float32)


class Graph:
    """Every value that no node reads is an output, and is named after its node."""

    def __init__(self, opset=21):
        self.opset = opset
        self.random = np.random.default_rng(0)
        self.inputs, self.nodes, self.initializers = {}, [], []

    def input(self, *shape, dtype=np.float32, low=-2, high=2):
        """A size may be a name, whose values `check` is given."""
        name = f"input{len(self.inputs)}"
        self.inputs[name] = (shape, np.dtype(dtype), low, high)
        return name

    def given(self, name, *shape, dtype=np.int64):
        """An input whose value `check` is given beside the sizes, under `name`."""
        self.inputs[name] = (shape, np.dtype(dtype), None, None)
        return name

    def codes(self, *shape, dtype=np.uint8):
        """Random integers from all of the type's range."""
        limits = np.iinfo(dtype)
        return self.random.integers(limits.min, limits.max, shape, dtype, endpoint=True)

    def weight(self, *shape, low=-1, high=1):
        return self.random.uniform(low, high, shape).astype(np.float32)

    def op(self, kind, *inputs, outputs=1, **attributes):
        """An input is a value's name, an array for an initializer, or None.

        `kind` starts with the operator's domain, unless that is the default one.
        """
        settings = ",".join(f"{key}={value}" for key, value in attributes.items())
        names = [f"{len(self.nodes)}.{i} {kind}({settings})"[:180] for i in range(outputs)]
        domain, _, kind = kind.rpartition(".")
        sources = map(self._name, inputs)
        self.nodes.append(helper.make_node(kind, sources, names, domain=domain, **attributes))
        return names[0] if outputs == 1 else names

    def _name(self, value):
        if value is None or isinstance(value, str):
            return value or ""
        name = f"constant{len(self.initializers)}"
        self.initializers.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def model(self):
        read = {"", *(name for node in self.nodes for name in node.input)}
        outputs = [name for node in self.nodes for name in node.output if name not in read]
        inputs = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), shape)
            for name, (shape, dtype, _, _) in self.inputs.items()
        ]
        results = [onnx.ValueInfoProto(name=name) for name in outputs]
        graph = helper.make_graph(self.nodes, "test", inputs, results, self.initializers)
        versions = {"": self.opset, "com.microsoft": 1, "ai.onnx.ml": 5}
        domains = sorted({node.domain for node in self.nodes} | {""})
        opsets = [helper.make_opsetid(domain, versions[domain]) for domain in domains]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)

    def feeds(self, **sizes):
        arrays = {}
        for name, (shape, dtype, low, high) in self.inputs.items():
            if low is None:
                arrays[name] = np.asarray(sizes[name], dtype)
                continue
            draw = self.random.uniform if dtype.kind == "f" else self.random.integers
            arrays[name] = np.asarray(draw(low, high, [sizes.get(s, s) for s in shape]), dtype)
        return arrays

    def check(self, doppio, *all_sizes, reference=False, **tolerance):
        """Compiles once, and runs for each dict of sizes.

        `reference` picks ONNX's own evaluator, for what ONNX Runtime lacks.
        """
        model = self.model()
        library = doppio.compile(model)
        oracle = ReferenceEvaluator(model) if reference else _session(model)
        for sizes in all_sizes or [{}]:
            feeds = self.feeds(**sizes)
            wanted = zip(model.graph.output, oracle.run(None, feeds), strict=True)
            wanted = {output.name: np.asarray(want) for output, want in wanted}
            assert_results(library.run(feeds), wanted, **tolerance)
        return library


def _session(model):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def assert_results(results, wanted, rtol=1e-3, atol=1e-4, steps=0):
    """Names all results that differ. Integers may be `steps` apart."""
    wrong = []
    for name, want in wanted.items():
        got = results[name]
        if (got.dtype, got.shape) != (want.dtype, want.shape):
            wrong.append(f"{name}: {got.dtype}{got.shape} is not {want.dtype}{want.shape}")
        elif not (
            np.allclose(got, want, rtol=rtol, atol=atol, equal_nan=True)
            if want.dtype.kind == "f"
            else np.array_equal(got, want) or np.abs(got.astype(object) - want).max() <= steps
        ):
            wrong.append(f"{name}: {got.ravel()[:6]}... is not {want.ravel()[:6]}...")
    assert not wrong, "\n".join(wrong)
