"""Profiles: what a library tells its observer, doppio-run's reports, and the kernels' symbols."""

import ctypes as c
import itertools
import json
import re
import shutil
import subprocess
import threading
import time
from pathlib import Path
from typing import Any

import numpy as np
import onnx.parser
import pytest

from c_interface import Model, Observer, custom_operator
from conftest import BUILD, LLVM_BIN, execute
from stand_ins import clang

X = np.ones((5, 32), "f4")
LOOPS = """
!x = tensor<?x32xf32, #net.sizes<"n">>
func.func @run(%x: !x {net.name = "x"}, %w: tensor<32x32xf32> {net.name = "w"})
    -> (!x, tensor<?x32xf32, #net.sizes<"6*n">>) {
  %last = net.loop "t" to <"n"> carry(%x) binds [] : (!x) -> !x {
  ^bb0(%h: !x):
    %next = net.matmul %h, %w : (!x, tensor<32x32xf32>) -> !x loc("step"("MatMul"))
    net.yield %next : !x
  }
  %all = net.loop parallel "u" to <6> carry() binds [] : () -> tensor<?x32xf32, #net.sizes<"6*n">> {
    %u = net.sizes <"u"> : tensor<f32>
    %us = net.broadcast %u : (tensor<f32>) -> !x
    %sum = net.add %last, %us : !x loc("shift"("Add"))
    %head = net.matmul %sum, %w : (!x, tensor<32x32xf32>) -> !x loc("head"("MatMul"))
    net.yield %head : !x
  } loc("heads"("Attention"))
  return %last, %all : !x, tensor<?x32xf32, #net.sizes<"6*n">>
}"""
CUSTOM = """
func.func @run(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = net.call "echo" (%x) binds [] : (tensor<4xf32>) -> tensor<4xf32> loc("own"("Call"))
  return %y : tensor<4xf32>
}"""


def layers(*names: str) -> onnx.ModelProto:
    """Dense layers of one shape, each with a node of that name for its product."""
    body = "".join(f"p{i} = MatMul(h{i}, w{i}) h{i + 1} = Relu(p{i}) " for i in range(len(names)))
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["" : 17]>'
        f"net (float[batch,32] h0) => (float[batch,32] h{len(names)}) {{ {body} }}"
    )
    for i, name in enumerate(names):
        model.graph.node[2 * i].name = name
        model.graph.node[2 * i + 1].name = f"relu{i}"
        weights = np.full((32, 32), i + 1, "f4") / 32
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights, f"w{i}"))
    return model


def profile(doppio: Any, library: Any, inputs: Any, *flags: Any, status: int = 0) -> Any:
    np.savez(doppio.folder / "in.npz", **inputs)
    return doppio.call(
        "doppio-run", library, "--inputs", doppio.folder / "in.npz", *flags, status=status
    )


def by_first_node(report: str) -> dict[tuple[str, str], Any]:
    kernels = json.loads(report)["kernels"]
    return {(k["nodes"][0]["name"], k["nodes"][0]["phase"]): k for k in kernels if k["flops"]}


def test_kernels_that_share_code_are_told_apart(doppio: Any) -> None:
    library = doppio.compile(layers("first", "second", "third")).path
    report = profile(doppio, library, {"h0": X}, "--profile", "--json").stdout
    kernels = by_first_node(report)
    for i, name in enumerate(["first", "second", "third"]):
        kernel = kernels[name, "forward"]
        assert re.fullmatch(r"kernel\.packed_matmul\..*\.of\.first", kernel["name"])
        assert (kernel["calls"], kernel["flops"]) == (1, 2 * 5 * 32 * 32)
        assert [node["name"] for node in kernel["nodes"]] == [name, f"relu{i}"]
        assert kernel["gflops_per_s"] == pytest.approx(kernel["flops"] / kernel["ms"] / 1e6, 1e-4)
        assert kernel["share"] == pytest.approx(kernel["ms"] / json.loads(report)["mean_ms"], 1e-4)
    times = [kernel["ms"] for kernel in json.loads(report)["kernels"]]
    assert times == sorted(times, reverse=True)
    assert sum(times) <= json.loads(report)["mean_ms"]


def test_a_training_step_has_its_phases(doppio: Any) -> None:
    library = doppio.compile(layers("first", "second"), "--loss", "h2", "--optimizer", "sgd").path
    table = profile(doppio, library, {"h0": X}, "--profile").stdout
    assert re.search(r"forward [\d.]+%, backward [\d.]+%, update [\d.]+%", table)
    assert re.search(r"share +[mu]s +calls +GFLOP/s +kernel +nodes\n", table)
    assert re.search(r"% +[\d.]+ +1 +[\d.]+ +packed_matmul\S* +first \(MatMul\), relu0", table)
    assert "[backward] second (MatMul)" in table


def test_loops_are_counted_and_traced(doppio: Any) -> None:
    library, trace = doppio.compile(LOOPS, "--unroll", "none").path, doppio.folder / "trace.json"
    inputs = {"x": X, "w": np.zeros((32, 32), "f4")}
    report = profile(doppio, library, inputs, "--json", "--threads", 3, "--trace", trace).stdout
    kernels = by_first_node(report)
    for name, calls in [("step", 5), ("head", 6)]:
        kernel = kernels[name, "forward"]
        assert (kernel["calls"], kernel["flops"]) == (calls, calls * 2 * 5 * 32 * 32)
        assert kernel["in_parallel_loop"] == (name == "head")
    assert sum(kernel["share"] for kernel in json.loads(report)["kernels"]) <= 1

    events = json.loads(trace.read_text())["traceEvents"]
    spans = [event for event in events if event["ph"] == "X"]
    named = {event["tid"] for event in events if event["name"] == "thread_name"}
    assert {span["tid"] for span in spans} == named
    for span in spans:
        span["begin"] = round(1000 * span["ts"])
        span["end"] = span["begin"] + round(1000 * span["dur"])
    (loop,) = [span for span in spans if span["name"] == "parallel_loop heads"]
    heads = [span for span in spans if span["args"]["flops"] and span["name"].endswith(" head")]
    assert len(heads) == 6
    assert all(loop["begin"] <= span["begin"] and span["end"] <= loop["end"] for span in heads)
    # A viewer drops spans of one thread that overlap without nesting.
    for a, b in itertools.combinations(spans, 2):
        assert a["tid"] != b["tid"] or a["end"] <= b["begin"] or a is loop


def test_any_name_stays_text(doppio: Any) -> None:
    name = 'a"\\\x1b[2J\n\0%s\u009b/' + "long__" * 100 + "end é"
    model, trace = layers(name), doppio.folder / "trace.json"
    library = doppio.compile(model).path
    table = profile(doppio, library, {"h0": X}, "--trace", trace).stdout
    assert 'a"\\\\x1b[2J\\x0a?%s\\xc2\\x9b/long' in table
    (span,) = [e for e in json.loads(trace.read_text())["traceEvents"] if e["ph"] == "X"]
    assert span["name"].endswith(name.replace("\0", "?"))
    symbol = span["args"]["symbol"]
    assert re.fullmatch(r"kernel\.[a-z_.]+\.of\.[a-z_]{40,48}", symbol)
    assert symbol.endswith("long_long_end")
    assert symbol in execute(LLVM_BIN / "llvm-nm", "-j", library).split()


def test_an_observer_hears_of_each_step_in_order(doppio: Any) -> None:
    steps = []

    def observe(context: int, pointer: Any) -> None:
        step = pointer[0]
        nodes = c.string_at(step.nodes, 19 if step.name == b"custom_operator" else 0)
        steps.append((step.name, nodes, step.begin_ns, step.end_ns, threading.get_ident(), context))

    observer, hook = Observer(observe), custom_operator(lambda name, x: [x])
    instance = Model(doppio.compile(CUSTOM).path).instance(
        observer=observer, observer_context=7, custom_operator=hook
    )
    before = time.clock_gettime_ns(time.CLOCK_MONOTONIC)
    instance.run("run", X[0, :4])
    times = [before, *(t for step in steps for t in step[2:4])]
    times.append(time.clock_gettime_ns(time.CLOCK_MONOTONIC))
    assert times == sorted(times)
    assert steps[0][:2] == (b"custom_operator", b"forward\0own\0Call\0\0\0")
    assert {step[4:] for step in steps} == {(threading.get_ident(), 7)}


@pytest.mark.parametrize(
    ("device", "message"), [(1, "too old to be profiled; compile the model again"), (2, "nsys")]
)
def test_a_library_that_cannot_be_profiled_says_why(doppio: Any, device: int, message: str) -> None:
    library = doppio.folder / "aged.so"
    source = Path(__file__).parent / "programs/aged.c"
    clang("-shared", "-fPIC", f"-DDEVICE={device}", source, "-o", library)
    trace = doppio.folder / "trace.json"
    assert message in profile(doppio, library, {}, "--trace", trace, status=1).stderr
    assert not trace.exists()
    profile(doppio, library, {})


@pytest.mark.skipif(not shutil.which("gdb"), reason="needs gdb")
def test_a_debugger_names_a_kernel_and_unwinds_through_it(doppio: Any) -> None:
    library = doppio.compile(layers("/block.0/dense")).path
    symbols = execute(LLVM_BIN / "llvm-nm", "-j", library).split()
    (kernel,) = [name for name in symbols if name.endswith(".of.block_0_dense")]
    np.savez(doppio.folder / "in.npz", h0=X)
    commands = ["set breakpoint pending on", f"break '{kernel}'", "run", "stepi 30", "backtrace"]
    command = ["gdb", "-nx", "-batch", *(f"-ex={line}" for line in commands), "--args"]
    command += [BUILD / "bin/doppio-run", library, "--inputs", doppio.folder / "in.npz"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    if "ptrace" in done.stderr:
        pytest.skip("this system lets no process trace another")
    frames = re.findall(r"^#\d+ +(?:0x\w+ in )?(\S+)", done.stdout, re.MULTILINE)
    assert frames[0] == kernel, done.stdout + done.stderr
    assert "doppio_rt_run" in frames and frames[-1] == "main"
