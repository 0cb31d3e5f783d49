"""--carry, against passing the same tensors by hand."""

import ctypes as c
import json
import re
import subprocess

import numpy as np
import onnxruntime
import pytest
from onnx import numpy_helper

from c_interface import EntryInfo, Model, TensorInfo, copy_of, fails
from caffe2_nets import Net, declare, op
from conftest import ROOT, Compiler, save_arrays
from onnx_graph import parse
from stand_ins import clang

RANDOM = np.random.default_rng(0)


def normal(*shape):
    return RANDOM.normal(size=shape).astype(np.float32)


def carry(**pairs):
    return [word for pair in pairs.items() for word in ("--carry", "=".join(pair))]


def with_weights(model, **weights):
    model.graph.initializer.extend(numpy_helper.from_array(w, name) for name, w in weights.items())
    return model


def oracle_of(model):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    names = [output.name for output in model.graph.output]
    return lambda feeds: dict(zip(names, session.run(None, feeds), strict=True))


def assert_close(got, want):
    np.testing.assert_allclose(got, want, 1e-4, 1e-5, strict=True)


def follow(instance, model, pairs, first, steps):
    """Makes the calls on `instance`, and by hand from the carried values `first`."""
    oracle, state = oracle_of(model), first
    for feeds in steps:
        wanted = oracle(feeds | state)
        state = {name: wanted[result] for result, name in pairs.items()}
        instance.run_into("run", list(feeds.values()), [])
        for index, name in enumerate(name for name in wanted if name not in pairs):
            assert_close(copy_of(instance.held(index)), wanted[name])
        for name, got in instance.state().items():
            assert_close(got, state[name.decode()])
    return state


def instance_of(doppio, model, pairs):
    return Model(doppio.compile(model, *carry(**pairs)).path).instance()


# One layer of attention with two heads. The file names the cache's batch differently, and the keys
# are joined in another order of axes than they are passed in.
DECODER = with_weights(
    parse("""
    (int64[batch,seq] input_ids, int64[batch,total] mask, int64[batch,seq] positions,
     float[past_batch,2,past,4] past_key, float[past_batch,2,past,4] past_value)
        => (float[?,?,?] logits, float[?,?,?,?] key, float[?,?,?,?] value) {
      word = Gather(words, input_ids)
      place = Gather(places, positions)
      x = Add(word, place)
      heads = Constant<value_ints = [0, 0, 2, 4]>()
      cut = Reshape(x, heads)
      q = Transpose<perm = [0, 2, 1, 3]>(cut)
      k = Transpose<perm = [0, 2, 3, 1]>(cut)
      v = Tanh(q)
      old = Transpose<perm = [0, 1, 3, 2]>(past_key)
      keys = Concat<axis = 3>(old, k)
      key = Transpose<perm = [0, 1, 3, 2]>(keys)
      value = Concat<axis = 2>(past_value, v)
      scores = MatMul(q, keys)
      allowed = Cast<to = 1>(mask)
      axes = Constant<value_ints = [1, 2]>()
      column = Unsqueeze(allowed, axes)
      penalty = Log(column)
      masked = Add(scores, penalty)
      weights = Softmax(masked)
      mixed = MatMul(weights, value)
      back = Transpose<perm = [0, 2, 1, 3]>(mixed)
      width = Constant<value_ints = [0, 0, 8]>()
      joined = Reshape(back, width)
      logits = MatMul(joined, head)
    }"""),
    words=normal(50, 8),
    places=normal(600, 8),
    head=normal(8, 50),
)
CACHE = {"key": "past_key", "value": "past_value"}


def empty_cache(batch):
    return dict.fromkeys(CACHE.values(), normal(batch, 2, 0, 4))


def tokens(batch, past, fresh):
    return {
        "input_ids": RANDOM.integers(50, size=(batch, fresh)),
        "mask": np.ones((batch, past + fresh), np.int64),
        "positions": np.tile(np.arange(past, past + fresh), (batch, 1)),
    }


@pytest.fixture(scope="module")
def decoder(tmp_path_factory):
    compiler = Compiler(tmp_path_factory.mktemp("decoder"))
    library = compiler.folder / "gpt2.so"
    compiler.call("doppio", "compile", compiler.path_of(DECODER), "-o", library, *carry(**CACHE))
    return library


def test_a_prompt_then_single_tokens_then_a_reset(decoder):
    instance = Model(decoder).instance()
    for batch in [2, 3]:
        steps = [tokens(batch, 0, 5), *(tokens(batch, past, 1) for past in range(5, 40))]
        follow(instance, DECODER, CACHE, empty_cache(batch), steps)
        instance.reset()


def test_the_cache_is_state_and_no_input_or_result(decoder):
    model = Model(decoder)
    entry, state = model.describe("entry", EntryInfo(), 0), model.describe("state", TensorInfo(), 0)
    assert (entry.num_inputs, entry.num_results) == (3, 1)
    assert (state.name, state.sizes[:4]) == (b"past_key", [-1, 2, -1, 4])
    assert "state  'past_value' f32[past_batch,2,past,4]" in decoder.with_suffix(".h").read_text()


def test_a_failed_call_leaves_the_cache(decoder):
    instance = Model(decoder).instance()
    cache = follow(instance, DECODER, CACHE, empty_cache(2), [tokens(2, 0, 3)])
    for wrong in [tokens(3, 3, 1), tokens(2, 1, 1)]:
        with fails("'past_key' is [2,2,3,4]; to start anew, reset the carried state"):
            instance.run("run", *wrong.values())
    with fails("RUN_FAILED"):
        instance.run("run", *tokens(2, 3, 700).values())
    follow(instance, DECODER, CACHE, cache, [tokens(2, 3, 1)])


def test_a_cache_can_be_written_saved_and_loaded(decoder, tmp_path):
    first, second = Model(decoder).instance(), Model(decoder).instance()
    cache = {name: normal(3, 2, 9, 4) for name in CACHE.values()}
    for name, array in cache.items():
        first.write(name.encode(), array)
    cache = follow(first, DECODER, CACHE, cache, [tokens(3, 9, 2)])
    first.save(tmp_path / "cache")
    second.load(tmp_path / "cache")
    follow(second, DECODER, CACHE, cache, [tokens(3, 11, 1)])


def test_the_old_cache_is_not_written(doppio):
    ir = doppio.ir(DECODER, "buffers", *carry(**CACHE))
    assert ir.count("net.appended") == 2
    assert len(re.findall(r"net\.concat .* axis 0 \{net\.in_place\}", ir)) == 2


def test_what_a_convolution_gives_is_appended_in_place(doppio):
    model = parse("""(float[batch,4,n] x, float[batch,8,past] s) => (y, next) {
      fresh = Conv(x, w)  next = Concat<axis = 2>(s, fresh)  y = Neg(next) }""")
    with_weights(model, w=normal(8, 4, 1))
    assert "net.appended" in doppio.ir(model, "buffers", *carry(next="s"))
    steps = [{"x": normal(2, 4, n)} for n in (3, 1, 2)]
    pairs = {"next": "s"}
    follow(instance_of(doppio, model, pairs), model, pairs, {"s": normal(2, 8, 0)}, steps)


def test_a_checkpoint_with_a_cache_gives_its_weights(doppio, tmp_path):
    model = parse("""(float[n,3] x, float[past,3] s) => (y, next) {
      y = MatMul(x, w)  next = Concat<axis = 0>(s, y) }""")
    with_weights(model, w=normal(3, 3))
    trainer = doppio.compile(model, "--loss=y", "--optimizer=sgd", "--lr=1", *carry(next="s"))
    x, saved = normal(2, 3), tmp_path / "saved.safetensors"
    before = trainer.run({"x": x}, flags=["--save", saved])["y"]
    after = doppio.compile(model, "--weights", saved, *carry(next="s")).run({"x": x})["y"]
    assert_close(after, before - x @ x.T @ np.ones_like(x))


def test_working_memory_does_not_grow_with_the_cache(doppio):
    model = parse("""(float[batch,n,64] x, float[batch,past,64] old)
        => (float[?,?,?] total, float[?,?,?] all) {
      all = Concat<axis = 1>(old, x)
      axes = Constant<value_ints = [1]>()
      total = ReduceSum(all, axes)
    }""")
    instance, x, held = instance_of(doppio, model, {"all": "old"}), normal(2, 1, 64), c.c_size_t()
    instance.write(b"old", np.zeros((2, 5000, 64), np.float32))
    assert_close(instance.run("run", x), x)
    instance.call("get_working_bytes", c.byref(held))
    assert held.value < 5000


def test_the_manuals_loop_generates(decoder):
    source, program = decoder.with_name("main.c"), decoder.with_name("main")
    source.write_text((ROOT / "docs/decoders.md").read_text().split("```c\n")[1].split("```")[0])
    clang("-std=c99", "-Wall", "-Werror", source, decoder, "-o", program)
    oracle, cache, fresh, wanted = oracle_of(DECODER), empty_cache(1), [40, 13, 7, 11], []
    for _ in range(20):
        feeds = tokens(1, cache["past_key"].shape[2], len(fresh)) | {"input_ids": np.array([fresh])}
        results = oracle(feeds | cache)
        cache = {name: results[result] for result, name in CACHE.items()}
        fresh = [int(results["logits"][0, -1].argmax())]
        wanted += fresh
    assert list(map(int, subprocess.check_output([program]).split())) == wanted


def test_doppio_run_times_each_call_from_the_same_cache(doppio, decoder, tmp_path):
    prompt, step, saved = tmp_path / "prompt.npz", tmp_path / "step.npz", tmp_path / "cache"
    save_arrays(prompt, tokens(1, 0, 5))
    save_arrays(step, tokens(1, 5, 1))
    doppio.call("doppio-run", decoder, "--inputs", prompt, "--save", saved)
    for flags in [["--inputs", prompt], ["--inputs", step, "--load", saved]]:
        assert json.loads(doppio.call("doppio-run", decoder, *flags, "--json").stdout)["calls"] > 2


STREAMS = {
    "a recurrent state with its own name for the batch": (
        """(float[batch,3] x, float[rows,3] s) => (float[?,?] y, float[?,?] next) {
          sum = Add(x, s)  next = Tanh(sum)  y = Neg(next) }""",
        (2, 3),
    ),
    "a state of fixed size": (
        """(float[2,3] x, float[2,3] s) => (float[?,?] y, float[?,?] next) {
          turned = Transpose(s)  shape = Shape(s)  mixed = Reshape(turned, shape)
          next = Add(mixed, x)  y = Neg(s) }""",
        (2, 3),
    ),
    "a state that a fixed input gives its size": (
        """(float[2,3] x, float[rows,3] s) => (float[?,?] y, float[?,?] next) {
          next = Add(x, s)  y = Neg(next) }""",
        (2, 3),
    ),
    "a sliding window": (
        """(float[batch,n] x, float[batch,past] s) => (float[?,?] y, float[?,?] next) {
          y = Concat<axis = 1>(s, x)
          from = Constant<value_ints = [-7]>()  to = Constant<value_ints = [2147483647]>()
          axes = Constant<value_ints = [1]>()  next = Slice(y, from, to, axes) }""",
        (2, 0),
    ),
    "the chunk before": (
        """(float[batch,n] x, float[batch,m] s) => (float[?,?] y, float[?,?] next) {
          y = Concat<axis = 1>(s, x)  next = Neg(x) }""",
        (2, 0),
    ),
    "a size that data decides": (
        """(float[batch,n] x, float[kept] s) => (float[?] y, float[?] next) {
          zero = Constant<value_float = 0.0>()  chosen = Greater(x, zero)
          flat = Constant<value_ints = [-1]>()  which = Reshape(chosen, flat)
          fresh = Compress(x, which)  next = Concat<axis = 0>(s, fresh)  y = Neg(s) }""",
        (0,),
    ),
    "the result of a branch": (
        """(float[batch,n] x, float[batch,past] s) => (float[?,?] y, float[?,?] next) {
          sum = ReduceSum<keepdims = 0>(x)  zero = Constant<value_float = 0.0>()
          grows = Greater(sum, zero)  y = Neg(s)
          next = If(grows) <
            then_branch = a () => (float[?,?] more) { more = Concat<axis = 1>(s, x) },
            else_branch = b () => (float[?,?] same) { same = Abs(s) }> }""",
        (2, 0),
    ),
    "a tensor that is only passed on": (
        """(float[batch,3] x, float[batch,3] s) => (float[?,?] y, float[?,?] next) {
          y = Add(x, s)  next = Identity(s) }""",
        (2, 3),
    ),
    "a cache that is read before it grows, and returned too": (
        """(float[batch,n] x, float[batch,past] s) => (float[?,?] y, float[?,?] next) {
          axes = Constant<value_ints = [1]>()  sum = ReduceSum(s, axes)  fresh = Add(x, sum)
          next = Concat<axis = 1>(s, fresh, x)  y = Identity(next) }""",
        (2, 0),
    ),
    "a cache with an axis of size 1 that comes and goes": (
        """(float[batch,n] x, float[batch,1,past] s) => (float[?,?] y, float[?,?,?] next) {
          axes = Constant<value_ints = [1]>()  old = Squeeze(s, axes)
          all = Concat<axis = 1>(old, x)  next = Unsqueeze(all, axes)  y = Neg(all) }""",
        (2, 1, 0),
    ),
    "a cache that grows at its front": (
        """(float[batch,n] x, float[batch,past] s) => (float[?,?] y, float[?,?] next) {
          next = Concat<axis = 1>(x, s)  y = Neg(next) }""",
        (2, 0),
    ),
}


@pytest.mark.parametrize("name", STREAMS)
def test_streaming_state(doppio, name):
    graph, shape = STREAMS[name]
    model, pairs = parse(graph), {"next": "s"}
    instance = instance_of(doppio, model, pairs)
    steps = [{"x": normal(2, 3) + sign} for sign in [1, 1, -1, 1, -1]]
    for _ in range(2):
        state = follow(instance, model, pairs, {"s": np.zeros(shape, np.float32)}, steps)
        state = {"s": state["s"] + 1}
        instance.write(b"s", state["s"])
        follow(instance, model, pairs, state, steps)
        instance.reset()


def test_tensors_can_take_each_others_places(doppio):
    model = parse("""(float[3] x, float[3] a, float[3] b) => (float[3] y, float[3] p, float[3] q) {
      y = Identity(b)  p = Add(x, b)  q = Identity(a) }""")
    pairs, zeros = {"p": "a", "q": "b"}, np.zeros(3, np.float32)
    steps = [{"x": normal(3)} for _ in range(4)]
    follow(instance_of(doppio, model, pairs), model, pairs, {"a": zeros, "b": zeros}, steps)


def test_caffe2_blobs_with_equals_signs(doppio):
    net = Net(op("Add", "h=0 x", "h=0"), op("Negative", "h=0", "y")).text()
    flags = [*declare("x:f32[n,2]", "h=0:f32[n,2]"), "--output", "y", "--output", "h=0"]
    library, x = doppio.compile(net, *flags, "--carry", "h=0=h=0"), normal(3, 2)
    results = library.run({"x": x}, repeat=4)
    assert list(results) == ["y"]
    assert_close(results["y"], -4 * x)


def test_training_and_inference_share_the_state(doppio):
    model = parse("""(float[batch,n,3] x, float[batch,past,3] s)
        => (float[?,?,?] y, float[?,?,?] next) {
      fresh = MatMul(x, w)  next = Concat<axis = 1>(s, fresh)
      axes = Constant<value_ints = [1]>()  y = ReduceMean(next, axes) }""")
    with_weights(model, w=normal(3, 3))
    flags = ["--loss-fn", "mse", "--optimizer", "sgd", "--lr", "0.1"]
    instance = Model(doppio.compile(model, *flags, *carry(next="s")).path).instance()
    w, cache, targets = instance.state()[b"w"], normal(2, 0, 3), normal(2, 1, 3)
    for entry in ["train", "run", "train", "train", "run"]:
        x = normal(2, 2, 3)
        cache = np.concatenate([cache, x @ w], axis=1)
        y = cache.mean(axis=1, keepdims=True)
        if entry == "run":
            assert_close(instance.run(entry, x), y)
            continue
        assert_close(instance.run(entry, x, targets), np.mean((y - targets) ** 2))
        dy = 2 * (y - targets)[:, 0] / (y.size * cache.shape[1])
        w = w - 0.1 * x.sum(axis=1).T @ dy
    instance.reset()
    assert_close(instance.state()[b"w"], w)


def test_an_input_that_only_training_reads(doppio):
    model = parse("""(float[3] x, float[3] s) => (float[3] y, float[3] next, float[3] loss) {
      y = Mul(x, w)  next = Neg(x)  loss = Mul(y, s) }""")
    with_weights(model, w=np.ones(3, np.float32))
    flags = ["--loss", "loss", "--optimizer", "sgd", *carry(next="s")]
    instance, x = Model(doppio.compile(model, *flags).path).instance(), normal(3)
    assert_close(instance.run("run", x), x)
    assert_close(instance.run("train", x), -x * x)


MISFITS = parse("""(float[n,3] x, float[2,3] s, int64[n,3] i)
    => (float[?,?] y, float[?,?] more, float[?] row) {
  y = Neg(x)  more = Concat<axis = 0>(s, x)
  zero = Constant<value_int = 0>()  row = Gather(s, zero) }""")


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ("z=s", "the model has no result named 'z'; it has 'y', 'more', 'row'"),
        ("y=z", "the model has no input named 'z'; it has 'x', 's', 'i'"),
        ("s=y", "the result comes first, as in 'y=s'"),
        ("y=x more=x", "names the input 'x' twice: for 'y' and for 'more'"),
        ("y=i", "the result 'y' is f32[n,3], which does not fit the input 'i', i64[n,3]"),
        ("row=s", "the result 'row' is f32[3], which does not fit"),
        ("more=s", "give a size that changes a name, with --input"),
    ],
)
def test_pairs_that_do_not_fit_are_refused(doppio, pairs, message):
    assert message in doppio.refuses(MISFITS, *(f"--carry={pair}" for pair in pairs.split()))


def test_a_fixed_size_is_checked_in_each_call(doppio):
    library = doppio.compile(MISFITS, "--carry", "y=s")
    x = normal(2, 3)
    assert_close(library.run({"x": x, "i": np.ones((2, 3), int)}, repeat=2)["row"], -x[0])
    assert "is carried to 's'" in library.fails({"x": x[:1], "i": np.ones((1, 3), int)})
