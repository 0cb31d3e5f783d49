"""The runtime of a CUDA library, through the C interface.

The driver is found, and the stand-ins read their settings, once in a process. So the body of a
`@scenario` runs in one of its own, which has this file as its program.
"""

import ctypes as c
import itertools
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import application as app
from allocators import fail_each_allocation
from application import Gpu, counting, drive, get, make
from c_interface import (
    AllReduce,
    Model,
    ModelInfo,
    Observer,
    ShouldCancel,
    copy_of,
    custom_operator,
    fails,
    tensor,
)
from conftest import Compiler
from long_loops import ENDLESS, LOOPS, turns
from on_gpu import STAND_INS, VIOLATION, gpu_compiler  # noqa: F401
from stand_ins import build_library

LAYER = """layer (float[batch,4] x) => (float[batch,2] y)
    <float[4,2] w = {1, 2, 3, 4, 5, 6, 7, 8}, float[2] b = {10, 20}> {
  product = MatMul(x, w)
  sum = Add(product, b)
  y = Relu(sum)
}"""
NEGATE = "negate (float[rows,columns] x) => (float[rows,columns] y) { y = Neg(x) }"
LOOK_UP = """look_up (int64[batch] ids) => (float loss) <float[3] table = {1, 2, 3}> {
  picked = Gather(table, ids)
  squares = Mul(picked, picked)
  loss = ReduceSum<keepdims = 0>(squares)
}"""
FIND = """find (float[n] x) => (int64[1,found] places, float[n] y) {
  places = NonZero(x)
  y = Neg(x)
}"""
CACHE = """cache (float[2,fresh] x, float[2,length] past, float[1] total)
    => (float[2,fresh] y, float[2,longer] present, float[1] next) <float[1] one = {1}> {
  present = Concat<axis = 1>(past, x)
  next = Add(total, one)
  y = Mul(x, next)
}"""
CUSTOM = """custom (int64[n] ids) => (float[m] y, int64[n] same) <float[3] table = {1, -2, 3}> {
  picked = Gather(table, ids)
  kept, same = ai.doppio.Call<name = "keep", result_types = ["f32[?]", "$1"]>(picked, ids)
  y = Neg(kept)
}"""
TRAIN = ("--loss", "loss", "--optimizer", "sgd", "--lr", "0.25")
CARRY = ("--carry", "present=past", "--carry", "next=total")
PRODUCT = "multiplying.c"

SCENARIOS = {}


def parse(graph):
    from onnx.parser import parse_model  # A scenario's process does without.

    return parse_model('<ir_version: 8, opset_import: ["" : 17, "ai.doppio" : 1]> ' + graph)


def build(doppio, source, *flags):
    if source == PRODUCT:
        return build_library(doppio.folder / "product.so", source, runtime="runtime-cuda.o")
    return doppio.compile(source if source == LOOPS else parse(source), *flags).path


def scenario(source, *flags, **machine):
    """The body gets the model. A `machine` is as for `doppio.pretend`, and needs the stand-ins."""

    def decorate(body):
        SCENARIOS[body.__name__] = body

        def test(doppio):
            if machine:
                doppio.pretend(**machine)
            command = [sys.executable, __file__, body.__name__, build(doppio, source, *flags)]
            done = subprocess.run(
                command, cwd=doppio.folder, capture_output=True, text=True, timeout=300, check=False
            )
            assert done.returncode == 0 and VIOLATION not in done.stderr, done.stderr

        return test

    return decorate


def rows(count):
    return np.arange(4 * count, dtype="f4").reshape(count, 4) % 7 - 3


def layer(x):
    return np.maximum(x @ np.arange(1, 9, dtype="f4").reshape(4, 2) + np.float32([10, 20]), 0)


def allocations(calls):
    return sum(count for name, count in calls.items() if "Alloc" in name or "Create" in name)


# ---- What is missing ----


@scenario(PRODUCT, devices=0)
def test_a_library_describes_itself_without_a_gpu(model):
    assert model.describe("model", ModelInfo()).device_type == app.CUDA
    with fails("UNSUPPORTED: the model runs on an NVIDIA GPU, but the driver finds none"):
        model.instance()


@scenario(PRODUCT, driver=11080)
def test_an_old_driver_is_refused(model):
    with fails("UNSUPPORTED: the NVIDIA driver is too old: it supports CUDA 11.8"):
        model.instance()


@scenario(PRODUCT, capability=75)
def test_an_old_gpu_is_refused(model):
    with fails("UNSUPPORTED: GPU 0 is too old: it is sm_75, but the model was compiled for sm_80"):
        model.instance()


def is_installed(*libraries):
    load = "import ctypes, sys; ctypes.CDLL(sys.argv[1])"
    loads = ([sys.executable, "-c", load, library] for library in libraries)
    return any(subprocess.run(x, capture_output=True, check=False).returncode == 0 for x in loads)


def test_a_missing_driver_is_named(doppio, monkeypatch):
    library = doppio.compile(parse(LAYER))
    monkeypatch.delenv("LD_LIBRARY_PATH", raising=False)
    if is_installed("libcuda.so.1"):
        pytest.skip("this machine has a driver")
    assert "the driver cannot be loaded (libcuda.so.1: " in library.fails({"x": rows(1)})


@scenario(PRODUCT, driver=12040)
def test_only_a_product_needs_cublas(model):
    if is_installed("libcublasLt.so.12"):
        return
    instance, a = model.instance(), np.ones((1, 2, 2), "f4")
    instance.run("run", *product_inputs(a[:0], a[:0], times=0))
    with fails("UNSUPPORTED: the model needs cuBLAS 12 with this driver and GPU, which cannot"):
        multiply(instance, a, a)


@scenario(NEGATE, memory=1 << 20)
def test_a_full_gpu_fails_only_the_call(model):
    instance = model.instance()
    with fails("input 'x' takes 4000000; GPU 0 is out of memory"):
        instance.run("run", np.zeros((1000, 1000), "f4"))
    assert_array_equal(instance.run("run", rows(2)), -rows(2))


# ---- Products ----


def product_inputs(a, b, bias=None, transposed=(0, 0), skip=0, precision=0, times=1):
    (batch, m, k), n = a.shape, b.shape[2]
    how = [2, 8 * a.itemsize, precision, batch, m, n, k, *transposed, skip, times]
    stored = [
        x.transpose(0, 2, 1) if flip else x for x, flip in zip([a, b], transposed, strict=True)
    ]
    data = [bytes(skip) + x.tobytes() if x is not None else b"" for x in [*stored, bias]]
    like = np.zeros(batch * m * n * a.itemsize, "u1")
    return [np.array(how), *(np.frombuffer(x, "u1") for x in data), like]


def multiply(instance, a, b, bias=None, **how):
    result = instance.run("run", *product_inputs(a, b, bias, **how)).view(a.dtype)
    assert_array_equal(result, (a @ b + (0 if bias is None else bias)).ravel())


def small_integers(dtype, *sizes):
    return np.random.default_rng(sum(sizes)).integers(-4, 5, sizes).astype(dtype)


@scenario(PRODUCT)
def test_products_of_every_type_order_and_alignment(model):
    instance = model.instance()
    orders = itertools.product([0, 1], repeat=2)
    shapes = [(1, 3, 5, 7), (3, 8, 16, 24), (2, 1, 4, 1), (1, 4, 1, 3)]
    for dtype, transposed, skip, (batch, m, n, k) in itertools.product(
        ["f2", "f4", "f8"], orders, [0, 1], shapes
    ):
        a, b = small_integers(dtype, batch, m, k), small_integers(dtype, batch, k, n)
        how = {"transposed": transposed, "skip": skip * a.itemsize}
        multiply(instance, a, b, **how)
        if dtype == "f4" and batch == 1:
            for precision in range(3):
                multiply(instance, a, b, small_integers(dtype, n), precision=precision, **how)


@scenario(PRODUCT)
def test_a_large_product_is_cut_into_parts(model):
    instance, long = model.instance(), 2**20 + 3
    multiply(instance, small_integers("f4", 70000, 1, 2), small_integers("f4", 70000, 2, 3))
    for transposed in [(0, 0), (1, 1)]:
        tall, wide = small_integers("f4", 1, long, 2), small_integers("f4", 1, 2, long)
        square = small_integers("f4", 1, 2, 2)
        multiply(instance, tall, square, transposed=transposed)
        multiply(instance, square, wide, small_integers("f4", long), transposed=transposed, skip=4)


# ---- Graphs ----


@scenario(LAYER, devices=1)
def test_a_call_is_one_graph_launch_wherever_its_tensors_are(model):
    with Gpu() as gpu:
        instance = model.instance()
        instance.run("run", rows(5))
        for x in [rows(5), gpu.put(rows(5)), gpu.put(rows(5))]:
            with counting() as calls:
                instance.run_into("run", [x], [])
            assert_array_equal(get(instance.held(0)), layer(rows(5)))
            assert calls["cuGraphLaunch"] == 1 and calls["cuStreamSynchronize"] == 1
            assert calls["cuLaunchKernel"] + calls["cublasLtMatmul"] + allocations(calls) == 0


@scenario(PRODUCT, devices=1)
def test_a_later_segment_is_captured_when_it_repeats_and_the_oldest_goes(model):
    instance = model.instance()

    def captures_and_launches(m):
        with counting() as calls:
            multiply(instance, small_integers("f4", 1, m, 1), small_integers("f4", 1, 1, 1))
        return calls["cuStreamBeginCapture"], calls["cuGraphLaunch"]

    assert [captures_and_launches(100) for _ in range(2)] == [(1, 1), (0, 1)]
    for m in range(1, 65):
        assert [captures_and_launches(m) for _ in range(3)] == [(0, 0), (1, 1), (0, 1)]
    assert [captures_and_launches(m) for m in [1, 100]] == [(0, 1), (0, 0)]


@scenario(PRODUCT, devices=1)
def test_many_commands_are_cut_into_segments(model):
    one = np.ones((1, 1, 1), "f4")
    with counting() as calls:
        multiply(model.instance(), one, one, times=2 * 8192 + 1)
    assert (calls["matmul"], calls["cuGraphLaunch"]) == (2 * 8192 + 1, 3)
    assert calls["cuStreamBeginCapture"] == 2


# ---- Tensors, streams and devices ----


@scenario(NEGATE)
def test_host_tensors_take_any_strides(model):
    instance = model.instance()
    for size in [0, 3, 601]:  # The last needs several pieces.
        x = np.arange(size * 500, dtype="f4").reshape(500, size).T[::-1]
        y = np.zeros((size, 1000), "f4")
        instance.run_into("run", [x], [y[:, ::2]])
        assert_array_equal(y[:, ::2], -x)
        assert not y[:, 1::2].any()


@scenario(NEGATE)
def test_a_held_result_is_where_the_input_was_and_may_be_the_next(model):
    places = {app.CUDA: app.CUDA, app.MANAGED: app.CUDA, app.CUDA_HOST: app.CPU}
    with Gpu() as gpu:
        instance = model.instance()
        for (given, held), count in itertools.product(places.items(), [0, 3]):
            x = gpu.put(rows(count), given, skip=1)
            instance.run_into("run", [x], [])
            assert instance.held(0).device_type == held
            instance.run_into("run", [instance.held(0)], [])
            assert_array_equal(get(instance.held(0)), rows(count))
            with fails("INVALID_ARGUMENT: result 'y' points into the instance"):
                instance.run_into("run", [x], [instance.held(0)])
            instance.run_into("run", [x], [x])
            assert_array_equal(get(x), -rows(count))


@scenario(NEGATE, devices=2)
def test_bad_device_tensors_are_refused(model):
    x = rows(3)
    with Gpu(0) as other, ExitStack() as later:
        elsewhere, gpu = other.put(x), later.enter_context(Gpu(1))
        instance = model.instance(device_id=1)
        data = gpu.put(x).data
        claim = {"device_type": app.CUDA, "device_id": 1}
        for given, message in [
            (elsewhere, "is on GPU 0, but the instance is on GPU 1"),
            (tensor(x, device_type=4), "is on a device of type 4"),
            (tensor(x.T, data=data, **claim), "is on the GPU, so it must be dense"),
            (tensor(x, **claim), "says that it is on the GPU, but its 48 bytes"),
            (tensor(x, data=elsewhere.data, **claim), "says that it is on the GPU"),
            (tensor(rows(4), data=data, **claim), "says that it is on the GPU"),
        ]:
            with fails(f"INVALID_ARGUMENT: input 'x' {message}"):
                instance.run_into("run", [given], [])
        instance.run_into("run", [gpu.put(x)], [])
        assert instance.held(0).device_id == 1


@scenario(PRODUCT, devices=2)
def test_options_name_one_gpu_and_the_current_context_stays(model):
    with Gpu(0) as gpu:
        for number in [-1, 2, 2**32]:
            with fails(f"INVALID_ARGUMENT: there is no GPU {number}; the driver finds 2"):
                model.instance(device_id=number)
        with fails("INVALID_ARGUMENT: cuda_stream is not a stream of GPU 1's primary context"):
            model.instance(device_id=1, cuda_stream=gpu.stream())
        multiply(model.instance(device_id=1), *[np.ones((1, 2, 2), "f4")] * 2)
        assert make("cuCtxGetCurrent") == gpu.context
    model.instance()
    assert make("cuCtxGetCurrent") is None


@scenario(LAYER, devices=1)
def test_a_call_in_the_callers_stream_does_not_wait(model):
    with Gpu() as gpu:
        for stream, waits in [
            (gpu.stream(), 0),
            (app.LEGACY_STREAM, 0),
            (app.PER_THREAD_STREAM, 1),
        ]:
            instance = model.instance(cuda_stream=stream)
            x, y = gpu.put(rows(3)), gpu.put(np.zeros((3, 2), "f4"))
            instance.run_into("run", [x], [y])
            with counting() as calls:
                instance.run_into("run", [x], [y])
            assert calls["cuStreamSynchronize"] == waits
            drive("cuStreamSynchronize", stream)
            assert_array_equal(get(y), layer(rows(3)))
            assert_array_equal(instance.run("run", rows(9)), layer(rows(9)))
            instance.run_into("run", [x], [y])
            del instance


@scenario(PRODUCT)
def test_a_stream_that_is_being_captured_is_refused(model):
    one = np.ones((1, 1, 1), "f4")
    with Gpu() as gpu:
        stream = gpu.stream()
        instance = model.instance(cuda_stream=stream)
        drive("cuStreamBeginCapture_v2", stream, app.CAPTURE_GLOBAL)
        with fails("UNSUPPORTED: the instance's cuda_stream is being captured"):
            multiply(instance, one, one)
        graph = c.c_void_p()
        drive("cuStreamEndCapture", stream, c.byref(graph))
        drive("cuGraphDestroy", graph)
        multiply(instance, one, one)
        del instance


@scenario(LAYER, devices=1)
def test_instances_share_the_kernels_and_run_at_once(model):
    def work(instance):
        for count in [1, 2, 2, 2, 30]:
            assert_array_equal(instance.run("run", rows(count)), layer(rows(count)))

    with counting() as calls:
        instances = [model.instance() for _ in range(3)]
    assert calls["cuModuleLoadDataEx"] == 1
    del instances[0]
    with ThreadPoolExecutor() as pool:
        list(pool.map(work, instances))


@scenario(FIND)
def test_data_decides_a_results_size(model):
    with Gpu() as gpu:
        instance = model.instance()
        for count, place in itertools.product([3, 0, 500], [tensor, gpu.put]):
            x = rows(count).ravel()
            instance.run_into("run", [place(x)], [])
            assert_array_equal(get(instance.held(0)), np.nonzero(x))
            assert_array_equal(get(instance.held(1)), -x)
        x, places = np.float32([0, 1, 1]), gpu.put(np.zeros((1, 2), "i8"))
        instance.run_into("run", [x], [places, tensor(x, data=None)])
        assert_array_equal(get(places), [[1, 2]])
        with fails("data decides its sizes"):
            instance.run_into("run", [x + 1], [places, tensor(x, data=None)])


# ---- State ----


@scenario(LOOK_UP, *TRAIN)
def test_a_refused_value_changes_no_state(model):
    instance = model.instance()
    for _ in range(3):
        before = instance.state()
        with fails("RUN_FAILED: "):
            instance.run("train", np.array([0, 3]))
        np.testing.assert_equal(instance.state(), before)
        instance.run("train", np.array([0, 2]))
        assert_array_equal(instance.state()[b"table"], before[b"table"] * [0.5, 1, 0.5])


@scenario(CACHE, *CARRY)
def test_carried_state_grows_and_is_read_written_and_saved(model):
    with Gpu() as gpu:
        instance, past = model.instance(), np.empty((2, 0), "f4")
        for step in range(1, 12):
            x = np.arange(6, dtype="f4").reshape(2, 3) + step
            assert_array_equal(instance.run("run", x), x * step)
            past = np.hstack([past, x])
        expected = {b"past": past, b"total": [11]}
        np.testing.assert_equal(instance.state(), expected)

        instance.save(Path("state.safetensors"))
        instance.reset()
        assert instance.state()[b"past"].size == instance.state()[b"total"] == 0
        instance.load(Path("state.safetensors"))
        np.testing.assert_equal(instance.state(), expected)

        on_gpu = gpu.put(np.zeros_like(past))
        instance.call("read_state", b"past", c.byref(on_gpu))
        assert_array_equal(get(on_gpu), past)
        instance.call("write_state", b"past", c.byref(gpu.put(past[:, :5])))
        assert_array_equal(instance.state()[b"past"], past[:, :5])


def test_checkpoints_are_the_cpus(doppio):
    (doppio.folder / "cpu").mkdir()
    inputs, files = {"ids": np.array([0, 2, 2])}, [doppio.folder / name for name in "ab"]
    for compiler, file in zip([Compiler(doppio.folder / "cpu"), doppio], files, strict=True):
        start = ["--load", files[0]] if file != files[0] else []
        library = compiler.compile(parse(LOOK_UP), *TRAIN)
        library.run(inputs, flags=[*start, "--entry", "run" if start else "train", "--save", file])
    assert files[0].read_bytes() == files[1].read_bytes()


# ---- Data parallelism ----


@scenario(LOOK_UP, *TRAIN, "--data-parallel")
def test_the_applications_all_reduce_gets_a_copy_on_the_host(model):
    def add_a_rank_with_no_gradient(_, given, __):
        sums = copy_of(given[0])
        sums[-1] += 1
        c.memmove(given[0].data, sums.ctypes.data, sums.nbytes)
        return 0 if given[0].device_type == app.CPU else 1

    callback, broken = AllReduce(add_a_rank_with_no_gradient), AllReduce(lambda *_: 1)
    instance = model.instance(all_reduce=callback)
    instance.run("train", np.array([1]))
    assert_allclose(instance.state()[b"table"], [1, 1.5, 3])
    for options, message in [({"all_reduce": broken}, "IO_FAILED"), ({}, "INVALID_ARGUMENT")]:
        instance = model.instance(**options)
        with fails(message):
            instance.run("train", np.array([1]))
        assert_array_equal(instance.state()[b"table"], [1, 2, 3])


@scenario(LOOPS)
def test_the_hosts_loops_are_cancelled(model):
    at_once = ShouldCancel(lambda _: True)
    instance = model.instance(should_cancel=at_once)
    for inputs in ENDLESS.values():
        with fails("CANCELLED"):
            instance.run("run", *inputs.values())
        assert not instance.state()[b"calls"].any()
    assert instance.run("run", *turns(until=1).values()) == 1


@scenario(CUSTOM)
def test_a_custom_operator_gets_copies_on_the_host(model):
    seen = []

    def keep(_, picked, ids):
        seen.append(picked.tolist())
        return [picked[picked > 0], ids]

    hook = custom_operator(keep)
    instance = model.instance(custom_operator=hook)
    calls = [([0, 1, 2], [-1, -3])] * 4 + [([1], []), ([2] * 5000, [-3] * 5000), ([], [])]
    for ids, expected in calls:
        assert_array_equal(instance.run("run", np.array(ids, "i8")), expected)
        assert_array_equal(copy_of(instance.held(1)), ids)
    with fails("RUN_FAILED"):
        instance.run("run", np.array([7]))
    assert len(seen) == len(calls)


@scenario(LOOK_UP, *TRAIN, "--data-parallel", devices=2)
def test_nccl_averages_the_gradients_of_two_gpus(model):
    with fails("UNSUPPORTED: nccl_communicator is set, but the process has not loaded libnccl"):
        model.instance(nccl_communicator=1)
    if not (STAND_INS / "libnccl.so.2").exists():
        return
    nccl, ranks = c.CDLL("libnccl.so.2"), (c.c_void_p * 2)()
    assert nccl.ncclCommInitAll(ranks, 2, None) == 0
    with fails("INVALID_ARGUMENT: nccl_communicator is on GPU 1, but device_id is 0"):
        model.instance(nccl_communicator=ranks[1])

    def train(rank):
        instance = model.instance(device_id=rank, nccl_communicator=ranks[rank])
        for _ in range(2):
            instance.run("train", np.array([rank]))
        return instance.state()[b"table"]

    with ThreadPoolExecutor(2) as pool:
        assert_allclose(list(pool.map(train, range(2))), [[0.5625, 1.125, 3]] * 2)
    for rank in ranks:
        nccl.ncclCommDestroy(c.c_void_p(rank))


# ---- doppio-run ----


def test_doppio_run_takes_a_device(doppio):
    doppio.pretend(devices=2)
    library, inputs = doppio.compile(parse(LAYER)), {"x": rows(3)}
    assert_array_equal(library.run(inputs, flags=["--device", 1])["y"], layer(rows(3)))
    assert "there is no GPU 2" in library._call(inputs, ["--device", 2], 1)[0].stderr


def test_a_benchmark_waits_for_each_call(doppio):
    library = doppio.compile(parse(NEGATE))
    library.run({"x": rows(3)}, flags=["--bench"])
    assert library.calls["cuStreamSynchronize"] >= library.calls["cuGraphLaunch"] > 3


@scenario(CACHE, *CARRY)
def test_any_allocation_of_the_application_may_fail(model):
    def life(options, attempt):
        instance = attempt(model.instance, **options)
        y = attempt(instance.run, "run", rows(2))
        attempt(instance.save, Path("state"))
        attempt(instance.load, Path("state"))
        return y.tolist(), instance.state()[b"past"].tolist()

    assert fail_each_allocation(life) >= 8


@scenario(NEGATE)
def test_an_observer_is_refused(model):
    with fails("UNSUPPORTED: a CUDA library cannot time its kernels; run it under 'nsys profile'"):
        model.instance(observer=Observer(print))


if __name__ == "__main__":
    SCENARIOS[sys.argv[1]](Model(sys.argv[2]))
