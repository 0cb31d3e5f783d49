"""`doppio verify`. The differences are real ones: flushed denormals, Winograd and rounding."""

import platform
import re

import numpy as np
import pytest
from onnx import numpy_helper

from caffe2_nets import Net, op
from conftest import save_arrays
from on_gpu import STAND_INS, require_stand_ins
from onnx_graph import name_nodes, parse

on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="names x86 CPUs")
TRAINING = ("--loss-fn", "cross-entropy", "--optimizer", "adam")


def model_of(text, **shapes):
    """Each node is named after its first output, and each weight of `shapes` is random."""
    random = np.random.default_rng(0)
    weights = {
        name: (random.normal(size=shape) / np.sqrt(np.prod(shape[1:]))).astype(np.float32)
        for name, shape in shapes.items()
    }
    return name_nodes(parse(text, **weights), "make_")


def verify(doppio, model, *flags, status=0, **arrays):
    if arrays:
        save_arrays(doppio.folder / "in.npz", arrays)
        flags = (*flags, "--inputs", doppio.folder / "in.npz")
    return doppio.call("doppio", "verify", doppio.path_of(model), *flags, status=status)


def rows(done, kind):
    """The cells of the report's rows of one kind, by name."""
    cells = (re.split(r"  +", line.strip()) for line in done.stdout.splitlines())
    return {row[1]: row[2:] for row in cells if row[0] == kind}


def classifier():
    text = """(float[batch,3,h,w] x) => (y) {
      c = Conv<pads=[1,1,1,1]>(x, k, b)
      n = InstanceNormalization(c, scale, shift)
      r = Relu(n)
      p = GlobalAveragePool(r)
      f = Flatten(p)
      y = MatMul(f, m) }"""
    return model_of(text, k=(8, 3, 3, 3), b=(8,), scale=(8,), shift=(8,), m=(8, 5))


def test_random_inputs_follow_the_seed(doppio):
    model = model_of("(bool[10000] x) => (y) { y = NonZero(x) }")
    first, again, other = (verify(doppio, model, "--seed", seed).stdout for seed in [1, 1, 2])
    assert first == again != other


def test_reports_each_result(doppio):
    first = verify(doppio, classifier())
    assert rows(first, "input") == {"x": ["f32[2,3,64,64]", "random"]}
    shape, error = rows(first, "result")["y"]
    assert shape == "f32[2,5]"
    assert 0 < float(error.removeprefix("error ")) < 1e-4
    assert first.stdout.endswith("the library agrees with the evaluator\n")


def test_training_compares_both_entries_and_the_state(doppio):
    """The bias before the norm has no true gradient, so Adam steps by the sign of noise."""
    done = verify(doppio, classifier(), *TRAINING)
    assert re.findall(r"^entry '(\w+)'", done.stdout, re.MULTILINE) == ["train", "run"]
    assert rows(done, "input")["labels"] == ["i64[2]", "random"]
    assert "loss" in rows(done, "result")
    assert "DIFFERS" not in done.stdout
    assert "difference" not in done.stderr
    assert "entry 'train'" not in verify(doppio, classifier(), *TRAINING, "--entry", "run").stdout


def test_noise_in_a_sparse_gradient(doppio):
    """Softmax ignores the row that is added to all logits, so its gradient is only noise."""
    text = """(int64[8] ids, float[8,5] x) => (y) {
      shift = Gather(table, ids)
      h = MatMul(x, m)
      y = Add(h, shift) }"""
    model = model_of(text, table=(99, 1), m=(5, 5))
    done = verify(doppio, model, "--loss-fn", "cross-entropy", "--optimizer", "adagrad")
    assert "difference" not in done.stderr


def test_noise_in_a_reshaped_gradient(doppio):
    done = verify(doppio, classifier(), *TRAINING, "--data-parallel", "--entry", "train")
    assert "difference" not in done.stderr


def test_gradient_of_a_movement_has_its_type_s_tolerance(doppio):
    model = model_of("(float[7] x) => (y) { y = Concat<axis=0>(x, x, x) }")
    assert "tolerance of 1.0e-03" in verify(doppio, model, "--grad-of", "y", "--wrt", "x").stdout


def test_recurrence_with_gradients_and_dropout(doppio):
    text = """(float[steps,batch,4] x) => (y) {
      all = LSTM<hidden_size=6>(x, w, r)
      ratio = Constant<value=float {0.5}>()
      on = Constant<value=bool {1}>()
      y = Dropout(all, ratio, on) }"""
    done = verify(doppio, model_of(text, w=(1, 24, 4), r=(1, 24, 6)), "--grad-of", "y")
    assert set(rows(done, "result")) == {"y", "w_grad", "r_grad"}
    assert rows(done, "state")["random.counter"] == ["i64[]", "equal"]
    assert "DIFFERS" not in done.stdout


@pytest.mark.parametrize(("start", "turns"), [(1.0, 4), (16.0, 0)])
def test_while_loop_with_a_branch_and_a_growing_value(doppio, start, turns):
    text = """(float x, float[2] seen) => (last, longer, all) {
      limit = Constant<value=float {10}>()
      go = Less(x, limit)
      last, longer, all = Loop<body=body(int64 i, bool c, float v, float[?] s) => (more, d, t, e) {
        d = Add(v, v)
        more = Less(d, limit)
        e = If<then_branch=a() => (p) { p = Neg(d) }, else_branch=b() => (q) { q = Sqrt(d) }>(more)
        t = Concat<axis=0>(s, seen)
      }>("", go, x, seen) }"""
    done = verify(doppio, model_of(text), x=np.float32(start))
    assert rows(done, "input") == {"x": ["f32[]", "given"], "seen": ["f32[2]", "random"]}
    assert rows(done, "result")["longer"] == [f"f32[{2 + 2 * turns}]", "equal"]
    assert rows(done, "result")["all"][0] == f"f32[{turns}]"


def test_nan_infinity_and_sizes_that_data_decides(doppio):
    model = model_of("(float[n] x) => (y, places) { y = Log(x) places = NonZero(x) }")
    done = verify(doppio, model, x=np.float32([-1, 0, 1, np.inf, np.nan]))
    assert rows(done, "result") == {"y": ["f32[5]", "equal"], "places": ["i64[1,4]", "equal"]}
    model = model_of("(float[n] x) => (y) { y = Log(x) }")
    assert "empty or NaN" in verify(doppio, model, x=np.float32([-1])).stderr
    assert verify(doppio, model).stderr == ""


def test_random_sizes_and_indices_fit_the_model(doppio):
    text = """(int64[batch,n] ids, int64[batch,m] mask) => (y) {
      rows = Gather(table, ids)
      shape = Constant<value=int64[3] {0, 42, 1}>()
      tall = Reshape(rows, shape)
      f = Cast<to=1>(mask)
      wide = Flatten(tall)
      y = Mul(wide, f) }"""
    done = verify(doppio, model_of(text, table=(1, 2)))
    assert rows(done, "input") == {
        "ids": ["i64[2,21]", "random"],
        "mask": ["i64[2,42]", "random"],
    }


def test_carried_tensors_are_inputs_and_state(doppio):
    text = """(float[batch,2,past,3] cache, float[batch,2,1,3] x) => (y, next) {
      next = Concat<axis=2>(cache, x)
      y = Softmax<axis=2>(next) }"""
    cache = np.arange(24, dtype=np.float32).reshape(1, 2, 4, 3)
    done = verify(doppio, model_of(text), "--carry", "next=cache", cache=cache)
    assert rows(done, "state") == {"cache": ["f32[1,2,5,3]", "equal"]}


def test_refused_inputs(doppio):
    model = model_of("(int64[3] i) => (y) { y = Gather(t, i) }", t=(4, 2))
    message = verify(doppio, model, status=1, i=np.int64([0, 9, 1])).stderr
    assert "both refuse" in message
    assert "node 'make_y' (Gather)" in message
    assert "is i64[2], which does not fit" in verify(doppio, model, status=1, i=[0, 1]).stderr
    assert "no array has the name" in verify(doppio, model, status=1, other=[0]).stderr
    text = """(int64[3] i) => (y) {
      far = Constant<value=int64 {1000}>()
      j = Sub(i, far)
      y = Gather(t, j) }"""
    message = verify(doppio, model_of(text, t=(4, 2)), status=1).stderr
    assert "give valid ones with --inputs\n  node 'make_y' (Gather): an index" in message


UNDERFLOW = """(float[2,2] x) => (y) {
  a = Abs(x)
  square = Mul(a, a)
  root = Sqrt(square)
  y = Div(root, a) }"""
TINY = np.float32([[1e-20, 1e-20], [3e-20, 1e-20]])


def test_names_the_node_that_flushes_a_denormal(doppio):
    done = verify(doppio, model_of(UNDERFLOW), status=1, x=TINY)
    assert rows(done, "result")["y"][1:] == ["error 1.0e+00", "DIFFERS"]
    assert "the value 'square' of node 'make_square' (Mul)" in done.stderr
    assert re.search(r"at \[1,0\] the library has 0, and the evaluator [89][.\d]*e-40", done.stderr)
    assert "--keep-denormals" in done.stderr
    assert "agrees" not in done.stdout
    verify(doppio, model_of(UNDERFLOW), "--keep-denormals", x=TINY)


def test_names_a_blob_that_is_written_twice(doppio):
    net = Net(op("Sqr", "x", "h"), op("Sqrt", "h", "h"), op("Div", "h x", "y"), inputs="x")
    message = verify(doppio, net.text(), "--input", "x:f32[2,2]", status=1, x=TINY).stderr
    assert re.search(r"the value 'h' of node '.*' \(Sqr\)", message)


def test_names_the_convolution_that_winograd_rounds(doppio):
    text = """(float[1,64,24,24] x) => (y) {
      a = Relu(x)
      c = Conv<pads=[1,1,1,1]>(a, k)
      y = Neg(c) }"""
    model, tight = model_of(text, k=(64, 64, 3, 3)), ("--tolerance", "6e-6")
    assert "'c' of node 'make_c' (Conv)" in verify(doppio, model, *tight, status=1).stderr
    verify(doppio, model, *tight, "--no-winograd")


CANCELLING = """(float[1,3] x, float[3,1] w, float[1,1] near) => (y) {{
  sum = MatMul(x, w)
  y = {}(sum, near) }}"""
# In float32 the sum stays 2^24, while the evaluator adds in double.
CANCELLED = {
    "x": np.float32([[2**24, 1, 1]]),
    "w": np.ones((3, 1), np.float32),
    "near": np.float32([[2**24]]),
}


def test_tells_a_node_that_magnifies_errors(doppio):
    message = verify(doppio, model_of(CANCELLING.format("Sub")), status=1, **CANCELLED).stderr
    assert "node 'make_y' (Sub)\n  at [0,0] the library has 0, and the evaluator 2" in message
    assert "magnifies" in message


def test_explains_a_near_tie(doppio):
    done = verify(doppio, model_of(CANCELLING.format("Greater")), **CANCELLED)
    assert "note: the first difference is in the value 'y' of node 'make_y'" in done.stderr
    assert "near tie" in done.stderr
    assert rows(done, "result")["y"][1:] == ["explained by the note"]


# The scale folds into the weights, which become denormal, unless the product is returned.
FOLDED = """
  tiny = Constant<value=float[2,2] {1e-30, 1e-30, 1e-30, 1e-30}>()
  scale = Constant<value=float[2] {1e-10, 2e-10}>()
  a = Abs(big)
  product = MatMul(a, tiny)
  scaled = Mul(product, scale)
  root = Sqrt(scaled)
"""
BIG = np.float32([[1e30, 1e30]])


def test_says_where_returning_a_value_hides_the_difference(doppio):
    model = model_of("(float[1,2] big) => (root) {" + FOLDED + "}")
    message = verify(doppio, model, status=1, big=BIG).stderr
    assert "goes away when the library also returns the value 'product'" in message


def test_near_tie_does_not_cover_a_fault_of_fusion(doppio):
    text = """(float[1,3] x, float[3,1] w, float[1,1] near, float[1,2] big) => (y, root) {
      sum = MatMul(x, w)
      y = Greater(sum, near)"""
    done = verify(doppio, model_of(text + FOLDED + "}"), status=1, big=BIG, **CANCELLED)
    assert "that does not account for 'root'" in done.stderr
    assert rows(done, "result")["root"][-1] == "DIFFERS"


@pytest.mark.parametrize("optimizer", ["sgd", "adam"])
def test_wrong_step_shows_beside_a_large_weight(doppio, optimizer):
    """Only the backward pass has a denormal, so the library's step is 0, and not 1e-4 or less."""
    text = """(float[1] x, float[1] small) => (y) {
      a = Mul(w, x)
      b = Mul(a, small)
      c = Mul(b, small)
      y = ReduceSum<keepdims=0>(c) }"""
    model = model_of(text)
    model.graph.initializer.append(numpy_helper.from_array(np.float32([1]), "w"))
    flags = ("--loss", "y", "--optimizer", optimizer, "--lr", "1e-4" if optimizer == "adam" else 1)
    arrays = {"x": np.float32([1e36]), "small": np.float32([1e-20])}
    done = verify(doppio, model, *flags, "--entry", "train", status=1, **arrays)
    assert rows(done, "state")["w"][-1] == "DIFFERS"
    assert "the gradient 'w_grad'" in done.stderr
    verify(doppio, model, *flags, "--keep-denormals", **arrays)


@pytest.mark.parametrize("masked", [-1e4, np.finfo(np.float32).min])
def test_mask_does_not_hide_the_other_elements(doppio, masked):
    text = UNDERFLOW.replace("x) => (y)", "x, float[2,2] mask) => (z)")
    model = model_of(text.replace("}", "z = Add(y, mask) }"))
    mask = np.float32([[0, masked], [0, masked]])
    assert "(Mul)" in verify(doppio, model, status=1, x=TINY, mask=mask).stderr


def test_printed_ir_of_a_late_stage(doppio):
    ir = doppio.ir(classifier(), "buffers", "--keep-weights", "--grad-of", "y", "--wrt", "k")
    assert "k_grad" in rows(verify(doppio, ir), "result")


@on_x86
def test_each_cpu_that_can_run_here(doppio):
    done = verify(doppio, classifier(), "--cpu", "x86-64", "--cpu", "x86-64-v2")
    assert re.findall(r"for (\S+),", done.stdout) == ["x86-64", "x86-64-v2"]
    other = verify(doppio, classifier(), "--triple", "aarch64-linux-gnu", status=1)
    assert "cannot run on this x86_64 machine" in other.stderr


def test_cuda(doppio, monkeypatch):
    require_stand_ins()
    monkeypatch.setenv("LD_LIBRARY_PATH", str(STAND_INS))
    flags = ("--target", "cuda", "--input", "x:f32[2,3,4,4]")
    assert "for cuda" in verify(doppio, classifier(), *flags).stdout
    monkeypatch.setenv("DOPPIO_STAND_IN_DEVICES", "0")
    assert "cannot run on this machine" in verify(doppio, classifier(), *flags, status=1).stderr


def test_wrong_calls(doppio):
    custom = """func.func @run(%x: tensor<4xf32>) -> tensor<4xf32> {
      %y = net.call "median" (%x) binds [] : (tensor<4xf32>) -> tensor<4xf32>
      return %y : tensor<4xf32> }"""
    assert "custom operator 'median'" in verify(doppio, custom, status=1).stderr
    damaged = "module attributes {net.target = 1} { func.func @run() { return } }"
    assert "net.target" in verify(doppio, damaged, status=1).stderr
    assert "did you mean 'run'" in verify(doppio, classifier(), "--entry", "runs", status=1).stderr
    assert "--tolerance" in verify(doppio, classifier(), "--tolerance=-1", status=2).stderr
