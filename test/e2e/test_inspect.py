"""`doppio inspect` on ONNX models and on compiled libraries."""

import json
import os
import re
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx.parser import parse_model

from conftest import ROOT

PAGE = (ROOT / "docs/command-line.md").read_text()


def model_of(text, **weights):
    header = '<ir_version: 10, opset_import: ["": 21, "my": 1], producer_name: "loom">'
    model = parse_model(f"{header} main {text}")
    model.graph.initializer.extend(
        numpy_helper.from_array(np.ones(shape, np.float32), name) for name, shape in weights.items()
    )
    return model


def classifier():
    return model_of(
        """(float[batch,3,8,8] x) => (float[?,?] y) {
            c = Conv (x, filters)
            r = Relu (c)
            f = Flatten (r)
            g = Gemm (f, w)
            y = Relu (g)
        }""",
        filters=(4, 3, 3, 3),
        w=(144, 10),
    )


CLASSIFIER_FLOPS = 2 * (4 * 6 * 6) * (3 * 3 * 3) + 2 * 144 * 10


@pytest.fixture
def show(doppio):
    return lambda model, *flags, status=0: doppio.call(
        "doppio", "inspect", doppio.path_of(model), *flags, status=status
    )


@pytest.fixture
def inspect(show):
    return lambda model, *flags: json.loads(show(model, "--json", *flags).stdout)


def types(tensors):
    return {tensor["name"]: tensor["type"] for tensor in tensors}


def rows(text):
    return [re.split(r"\s{2,}", line.strip()) for line in text.splitlines()]


def test_a_model_as_json(inspect):
    assert inspect(classifier()) == {
        "kind": "model",
        "format": "onnx",
        "producer": "loom",
        "opsets": {"ai.onnx": 21, "my": 1},
        "inputs": [
            {"name": "x", "type": "f32[batch,3,8,8]", "element": "f32", "sizes": ["batch", 3, 8, 8]}
        ],
        "results": [
            {"name": "y", "type": "f32[batch,10]", "element": "f32", "sizes": ["batch", 10]}
        ],
        "state": [],
        "operators": {"Conv": 1, "Relu": 2, "Flatten": 1, "Gemm": 1},
        "weights": {"count": 2, "elements": 1548, "bytes": 6192, "is_lower_bound": False},
        "flops": {"count": f"{CLASSIFIER_FLOPS}*batch", "is_upper_bound": False, "unknowns": {}},
        "unsupported": {"operators": [], "tensors": [], "nodes": [], "untried": 0},
        "problem": None,
    }


def test_a_model_as_text(show):
    done = show(classifier())
    assert not done.stderr
    assert rows(done.stdout) == [
        ["format", "ONNX, opset 21, my 1"],
        ["producer", "loom"],
        ["weights", "2 tensors, 1,548 elements, 6,192 bytes"],
        ["FLOPs", "10656*batch (10.7 kFLOP where batch is 1)"],
        *([""], ["inputs"], ["x", "f32[batch,3,8,8]"]),
        *([""], ["results"], ["y", "f32[batch,10]"]),
        *([""], ["operators (5 nodes)"]),
        *(["Relu", "2"], ["Conv", "1"], ["Flatten", "1"], ["Gemm", "1"]),
    ]


def test_flags_choose_sizes_and_results(inspect):
    fixed = inspect(classifier(), "--input", "x:f32[5,3,8,8]")
    assert fixed["flops"]["count"] == 5 * CLASSIFIER_FLOPS
    cut = inspect(classifier(), "--output", "r")
    assert types(cut["results"]) == {"r": "f32[batch,4,6,6]"}
    assert cut["flops"]["count"] == f"{CLASSIFIER_FLOPS - 2 * 144 * 10}*batch"


def test_a_recurrence_multiplies_by_its_steps(inspect):
    model = model_of(
        "(float[steps,batch,4] x) => (float[?] y) { y = LSTM <hidden_size = 8> (x, w, r) }",
        w=(1, 32, 4),
        r=(1, 32, 8),
    )
    assert inspect(model)["flops"]["count"] == f"{2 * 32 * (4 + 8)}*batch*steps"


def test_turns_that_data_decides_get_a_name(inspect, show):
    model = model_of(
        """(float[2,4] x, bool start) => (float[?] y) {
            y = Loop ("", start, x) <body = step (int64 i, bool go, float[2,4] h)
                                                => (bool on, float[2,4] next) {
                next = MatMul (h, w)
                top = ReduceMax <keepdims = 0> (next)
                limit = Constant <value_float = 100.0> ()
                on = Less (top, limit)
            }>
        }""",
        w=(4, 4),
    )
    found = inspect(model)
    assert found["operators"] == dict.fromkeys(
        ["Loop", "MatMul", "ReduceMax", "Constant", "Less"], 1
    )
    assert found["flops"]["count"] == "64*n1"
    assert "n1 is the turns that node 'y' (Loop) takes" in show(model).stdout


def test_a_branch_counts_its_dearer_side(inspect):
    model = model_of(
        """(float[2,4] x, bool c) => (float[?] y) {
            y = If (c) <then_branch = a () => (float[2,4] p) { p = MatMul (x, w) },
                        else_branch = b () => (float[2,4] q) { q = Neg (x) }>
        }""",
        w=(4, 4),
    )
    assert inspect(model)["flops"] == {"count": 64, "is_upper_bound": True, "unknowns": {}}


def test_too_many_flops(inspect, show):
    size = 2**22
    model = model_of(f"(float[{size},{size}] x) => (float[?] y) {{ y = MatMul (x, x) }}")
    found = inspect(model)
    assert (found["flops"], found["problem"]) == (None, None)
    assert "too many to count" in show(model).stdout


def test_all_unsupported_nodes_are_listed(inspect, show):
    model = model_of(
        """(float[n,4] x, bool c) => (float[n,?] y) {
            a = my.Warp (x, w)
            b = my.Block (a)
            d = my.Block (b)
            y = If (c) <then_branch = t () => (float[n,4] p) { p = my.Weft (d) },
                        else_branch = e () => (float[n,4] q) { q = my.Warp (d) }>
        }
        <domain: "my", opset_import: ["": 21, "my": 1]>
        Block (u) => (v) { s = Relu (u) v = my.Weft (s) }""",
        w=(4, 4),
    )
    found = inspect(model)
    assert found["unsupported"]["operators"] == [
        {"name": "my.Warp", "nodes": ["a", "q"]},
        {"name": "my.Weft", "nodes": ["b/v", "d/v", "p"]},
    ]
    assert found["operators"] == {"my.Warp": 2, "my.Weft": 3, "Relu": 2, "If": 1}
    assert types(found["inputs"]) == {"x": "f32[n,4]", "c": "bool[]"}
    assert found["results"][0]["sizes"] == ["n", None]
    assert found["weights"]["bytes"] == 64
    assert found["flops"] is None and found["problem"].startswith("unsupported operators")
    text = show(model).stdout
    assert ["my.Weft", "node 'd/v'"] in rows(text) and "--output" in text


def test_an_unsupported_node_that_nothing_needs(inspect, show):
    model = model_of("(float[4] x) => (float[4] y) { y = Neg (x) z = my.Warp (x) }")
    assert inspect(model)["problem"] is None
    assert "unsupported, but no result needs it" in show(model).stdout


def test_unsupported_types_are_listed(inspect):
    model = model_of(
        "(string[2] words, seq(float[2]) list, float[2] x) => (float[2] y) { y = Add (x, w) }"
    )
    model.graph.initializer.append(helper.make_tensor("w", TensorProto.COMPLEX64, [2], [1j, 2j]))
    found = inspect(model)
    assert types(found["inputs"]) == {"words": "string[2]", "list": None, "x": "f32[2]"}
    reasons = {each["name"]: each["reason"] for each in found["unsupported"]["tensors"]}
    assert reasons.keys() == {"words", "list", "w"} and "COMPLEX64" in reasons["w"]
    assert found["weights"]["bytes"] == 16


def test_each_refused_setting_is_listed(inspect, show):
    model = model_of(
        """(float[n,4] x) => (float[n,4] y) {
            a = Relu <slope = 2> (x)
            b = my.Warp (x)
            c = Tanh <gain = 2> (b)
            d = Sigmoid <gain = 2> (x)
            y = Sum (a, c, d)
        }"""
    )

    def refused():
        found = inspect(model)["unsupported"]
        return [(node["name"], node["operator"]) for node in found["nodes"]], found["untried"]

    assert refused() == ([("a", "Relu"), ("d", "Sigmoid")], 2)
    text = show(model).stdout
    assert (
        re.search("Relu +node 'a': [^:\n]*'slope'", text) and "2 nodes could not be tried" in text
    )

    # The types that the file declares stand in for the values of the nodes that fail.
    for name in "abcd":
        model.graph.value_info.append(
            helper.make_tensor_value_info(name, TensorProto.FLOAT, ["n", 4])
        )
    assert refused() == ([("a", "Relu"), ("c", "Tanh"), ("d", "Sigmoid")], 0)


def test_a_stand_in_causes_no_refusal(inspect):
    model = model_of(
        """(float[2,4] x) => (float[?] y) <int64[2] axes> {
            axes = my.Warp (x)
            y = Unsqueeze (x, axes)
        }"""
    )
    found = inspect(model)["unsupported"]
    assert (found["nodes"], found["untried"]) == ([], 1)


def test_an_input_without_a_type_names_the_flag(inspect):
    model = model_of("(float[4] x) => (float[4] y) { y = Neg (x) }")
    model.graph.input[0].type.tensor_type.ClearField("shape")
    assert "--input 'x:" in inspect(model)["problem"]
    assert inspect(model, "--input", "x:f32[3]")["problem"] is None


def test_weights_of_every_kind_count(inspect):
    model = model_of(
        """(float[3] x) => (float[3] y) {
            w = Constant <value = float[3] {1, 2, 3}> ()
            axes = Constant <value = int64[2] {0, 1}> ()
            y = Mul (x, w)
        }"""
    )
    model.graph.initializer.append(helper.make_tensor("codes", TensorProto.INT4, [5], [1] * 5))
    weights = inspect(model)["weights"]
    assert weights == {"count": 2, "elements": 8, "bytes": 15, "is_lower_bound": False}
    model.graph.initializer.append(TensorProto(name="vast", data_type=1, dims=[2**62, 2**62]))
    assert inspect(model)["weights"] == weights | {"count": 3, "is_lower_bound": True}


def test_external_data_that_is_missing(inspect, tmp_path):
    path = tmp_path / "net.onnx"
    onnx.save(classifier(), path, save_as_external_data=True, location="data", size_threshold=0)
    (tmp_path / "data").unlink()
    found = inspect(path)
    assert found["weights"]["bytes"] == 6192 and "/data'" in found["problem"]


def test_names_stay_text(inspect, show):
    model = model_of("(float[4] x) => (float[4] y) { y = my.Warp (x) }")
    model.graph.node[0].name = 'größe\x1b[2J\n"\u009b##'
    content = model.SerializeToString().replace(b"##", b"\xff\xc3")
    [name] = inspect(content)["unsupported"]["operators"][0]["nodes"]
    assert name == 'größe\x1b[2J\n"\u009b\ufffd\ufffd'
    text = show(content).stdout
    assert "node 'größe\\x1b[2J\\x0a\"\\xc2\\x9b\ufffd\ufffd'" in text
    assert all(line.isprintable() for line in text.split("\n"))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--input", "z:f32[1]"], "not an input of the model"),
        (["--input", "x:f32[1]"], "but the model declares f32[batch,3,8,8]"),
        (["--output", "filter"], "did you mean 'filters'?"),
    ],
)
def test_flags_that_do_not_fit_are_errors(show, flags, message):
    done = show(classifier(), *flags, status=1)
    assert message in done.stderr and not done.stdout


def test_files_that_cannot_be_described(doppio, show, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for file, message in [
        (tmp_path / "missing", "does not exist"),
        (tmp_path, "a folder"),
        (tmp_path / "pipe", "a pipe"),
        (classifier().SerializeToString()[:100], "truncated"),
        ("func.func @run() { return }", "this is IR"),
        (Path(doppio.call("doppio", "--version").args[0]).with_name("doppio-run"), "doppio"),
    ]:
        assert message in show(file, status=1).stderr.partition(": error: ")[2]


@pytest.mark.parametrize(
    ("flags", "wanted"),
    [
        ("--cpu x86-64 --triple x86_64-linux-gnu", ["format", "shared library"]),
        ("--emit static --triple aarch64-linux-gnu", ["format", "static library"]),
        ("--target cuda --gpu sm_90", ["GPU", "sm_90 or later"]),
    ],
)
def test_a_library(doppio, show, inspect, flags, wanted):
    path = doppio.compile(classifier(), "--name", "eyes", *flags.split()).path
    found, lines = inspect(path), rows(show(path).stdout)
    version = doppio.call("doppio", "--version").stdout.strip()
    assert found["kind"] == "library"
    assert types(found["entries"][0]["results"]) == {"y": "f32[batch,10]"}
    for row in [
        wanted,
        ["model", "eyes"],
        ["compiler", version],
        ["platform", found["target"]["triple"]],
        ["entry run"],
        ["input", "x", "f32[batch,3,8,8]"],
        ["result", "y", "f32[batch,10]"],
    ]:
        assert row in lines
    assert any(row[0] == "arena" and "batch" in row[1] for row in lines)


def test_a_library_that_trains_on_several_cpus(doppio, show):
    flags = "--loss y --optimizer sgd --triple x86_64-linux-gnu --cpu x86-64 --cpu x86-64-v3"
    path = doppio.compile(
        model_of("(float[2,4] x) => (float[2,4] y) { y = MatMul (x, w) }", w=(4, 4)), *flags.split()
    ).path
    lines = rows(show(path).stdout)
    assert ["entry train"] in lines and ["w", "f32[4,4]"] in lines[lines.index(["state"]) :]
    assert [row[1].split(",")[0] for row in lines if row[0] == "CPU"] == ["x86-64-v3", "x86-64"]
    assert sum(row[0] == "arena" for row in lines) == 4
    assert "--input is for a model" in show(path, "--input", "x:f32[2,4]", status=1).stderr


def test_the_manual_names_every_field(doppio, inspect):
    def fields(value):
        if isinstance(value, list):
            return {name for item in value for name in fields(item)}
        if not isinstance(value, dict):
            return set()
        named = [item for name, item in value.items() if name not in ("operators", "opsets")]
        return value.keys() | fields(named)

    found = fields([inspect(classifier()), inspect(doppio.compile(classifier()).path)])
    assert {name for name in found if not re.search(rf"[`.]{name}[`.\[]", PAGE)} == set()
