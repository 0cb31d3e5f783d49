"""State, checkpoints, the all-reduce, threads, and the lives of instances and libraries."""

import gc
import os
import shutil
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import doppio
from small_onnx import NON_ZERO, linear, output_of, parse, scaling, start_script

TRAINING = {"loss": "y", "optimizer": "sgd", "lr": 0.5}
X = np.float32([[1, 2]])


@pytest.fixture(scope="module")
def parallel_library(tmp_path_factory):
    path = tmp_path_factory.mktemp("parallel") / "net.so"
    doppio.compile(linear(), data_parallel=True, **TRAINING).save(path)
    return path


def test_training_changes_the_state_of_one_instance():
    model = doppio.compile(linear(), **TRAINING)
    assert model(X) == 3
    assert_array_equal(model.state["w"], [[0.5], [0]])
    assert model.state["optimizer.step"] == 1
    assert model.run({"x": X}, "run")["y"] == 0.5
    assert_array_equal(model.instance().state["w"], [[1], [1]])


def test_state_is_written():
    model = doppio.compile(linear(), **TRAINING)
    model.state.update({"w": np.float32([[2, 3]]).T, "optimizer.learning_rate": 1})
    model(X)
    assert_array_equal(dict(model.state)["w"], [[1], [1]])
    with pytest.raises(doppio.RunError, match="'w'"):
        model.state["w"] = X
    with pytest.raises(KeyError):
        model.state["v"] = X


def test_checkpoints(tmp_path):
    model = doppio.compile(linear(), **TRAINING)
    model(X)
    model.save_checkpoint(tmp_path / "state")
    resumed = model.instance()
    resumed.load_checkpoint(tmp_path / "state")
    assert resumed(X) == model(X) == 0.5
    assert doppio.compile(linear(), weights=tmp_path / "state")(X) == 0.5
    with pytest.raises(doppio.RunError, match="missing: .*No such file"):
        model.load_checkpoint(tmp_path / "missing")


def test_carried_state_decides_the_sizes_of_results():
    growing = parse(
        """g (float[t] past, float[1] x) => (float[u] all, float[u] negated) {
            all = Concat<axis = 0>(past, x)
            negated = Neg(all)
        }"""
    )
    model = doppio.compile(growing, carry={"all": "past"})
    assert [model([x]).tolist() for x in (1, 2)] == [[-1], [-1, -2]]
    assert_array_equal(model.state["past"], [1, 2])
    model.reset_carried()
    assert model([3]).tolist() == [-3]


def test_ranks_in_threads_average_their_gradients(parallel_library):
    barrier, shares = threading.Barrier(2, timeout=60), [None, None]

    def train(rank):
        def all_reduce(array):
            shares[rank] = array
            barrier.wait()
            sums = shares[0] + shares[1]
            barrier.wait()
            return sums

        model = doppio.load(parallel_library, all_reduce=all_reduce)
        model(X * (1 + 2 * rank))
        return model.state["w"]

    with ThreadPoolExecutor(2) as pool:
        assert_allclose(list(pool.map(train, range(2))), [[[0], [-1]]] * 2)


def test_an_exception_of_the_all_reduce_comes_back(parallel_library):
    def all_reduce(array):
        raise ConnectionError("the peer left")

    model = doppio.load(parallel_library, all_reduce=all_reduce)
    with pytest.raises(ConnectionError, match="the peer left") as raised:
        model(X)
    assert raised.traceback[-1].name == "all_reduce"
    assert model.run({"x": X}, "run")["y"] == 3


def test_a_model_refuses_use_from_inside_its_call(parallel_library):
    model = doppio.load(parallel_library, all_reduce=lambda array: model.state["w"])
    with pytest.raises(doppio.RunError, match="inside its own call"):
        model(X)


def test_a_cycle_through_a_callback_is_collected(parallel_library):
    class Trainer:
        def __init__(self):
            self.model = doppio.load(parallel_library, all_reduce=self.all_reduce)

        def all_reduce(self, array):
            pass

    trainer = weakref.ref(Trainer())
    gc.collect()
    assert trainer() is None


def test_torch_distributed(parallel_library, tmp_path):
    pytest.importorskip("torch")
    script = """
        import sys, doppio, torch.distributed as ranks
        rank = int(sys.argv[3])
        ranks.init_process_group("gloo", f"file://{sys.argv[2]}", rank=rank, world_size=2)
        model = doppio.load(sys.argv[1], all_reduce=ranks.group.WORLD if rank else ranks)
        model([[1 + 2 * rank, 2 + 4 * rank]])
        print(model.state["w"].tolist())
        ranks.destroy_process_group()
    """
    env = {**os.environ, "GLOO_SOCKET_IFNAME": "lo"}
    ranks = [start_script(script, parallel_library, tmp_path / "store", r, env=env) for r in (0, 1)]
    assert [output_of(rank) for rank in ranks] == ["[[0.0], [-1.0]]\n"] * 2


def test_mpi4py(parallel_library):
    pytest.importorskip("mpi4py")
    script = """
        import sys, doppio
        from mpi4py import MPI
        rank = MPI.COMM_WORLD.rank
        model = doppio.load(sys.argv[1], all_reduce=MPI.COMM_WORLD)
        model([[1 + 2 * rank, 2 + 4 * rank]])
        sys.stdout.write(f"{model.state['w'].tolist()}\\n")
    """
    launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "2"]
    output = output_of(start_script(script, parallel_library, launcher=launcher))
    assert output == "[[0.0], [-1.0]]\n" * 2


@pytest.mark.parametrize("shared", [False, True])
def test_threads_get_their_own_results(shared):
    first = doppio.compile(NON_ZERO, threads=1)

    def work(place):
        model = first if shared else first.instance()
        x = np.zeros(5000 + place, np.float32)
        x[place] = 1
        return {model(x).item() for _ in range(500)}

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(4))) == [{0}, {1}, {2}, {3}]


def test_a_call_releases_the_gil():
    """The interpreter never takes the GIL from this thread, so only a call lets the other run."""
    script = """
        import sys, threading, doppio, numpy, small_onnx
        model, x = doppio.compile(small_onnx.scaling(2)), numpy.ones(10**6, "f4")
        out, go, ran = [x.copy()], threading.Event(), []
        threading.Thread(target=lambda: go.wait() and ran.append(1)).start()
        sys.setswitchinterval(1000)
        go.set()
        print(any(model.entries["run"](x, out=out) and ran for _ in range(5000)))
    """
    assert output_of(start_script(script, cwd=Path(__file__).parent)) == "True\n"


def test_python_exits_while_daemon_threads_call():
    script = """
        import threading, doppio, numpy, small_onnx
        model, called = doppio.compile(small_onnx.scaling(2)), threading.Semaphore(0)
        def work(x=numpy.ones(10**5, "f4")):
            while True:
                model(x)
                called.release()
        for _ in range(3):
            threading.Thread(target=work, daemon=True).start()
        print(all(called.acquire() for _ in range(100)))
    """
    assert output_of(start_script(script, cwd=Path(__file__).parent)) == "True\n"


def test_calls_do_not_grow_the_process():
    script = """
        import contextlib, ctypes, gc, sys, doppio, numpy, small_onnx, test_calls
        class Heap(ctypes.Structure):
            _fields_ = [("before", ctypes.c_size_t * 7), ("used", ctypes.c_size_t),
                        ("after", ctypes.c_size_t * 2)]
        heap = ctypes.CDLL(None).mallinfo2
        heap.restype = Heap
        fixed, sized = map(doppio.compile, (small_onnx.scaling(2), small_onnx.NON_ZERO))
        x = numpy.ones(4, "f4")
        def measure(calls):
            for i in range(calls):
                fixed(x[: i % 4]), fixed(x.astype(">f4")), fixed(test_calls.Tensor(x)), sized(x)
                fixed.run({"x": x}, out={"y": x.copy()})
                with contextlib.suppress(doppio.RunError):
                    fixed(x[None])
            gc.collect()
            return numpy.array([heap().used, sys.getallocatedblocks(), sys.getrefcount(x)])
        before = measure(1000)
        print(*(measure(10_000) - before))
    """
    grown = output_of(start_script(script, cwd=Path(__file__).parent))
    heap_bytes, objects, references = map(int, grown.split())
    assert heap_bytes < 20_000 and objects < 200 and references == 0


def test_the_last_user_unloads_a_library(tmp_path):
    def is_mapped():
        return str(tmp_path / "net.so") in Path("/proc/self/maps").read_text()

    doppio.compile(scaling(2)).save(tmp_path / "net.so")
    threads = set(Path("/proc/self/task").iterdir())
    model = doppio.load(tmp_path / "net.so", threads=2)
    entry = model.instance().entries["run"]
    del model
    assert (entry(np.ones(10**6, np.float32))[0] == 2).all()
    assert is_mapped() and set(Path("/proc/self/task").iterdir()) - threads
    del entry
    assert not is_mapped()


def test_a_replaced_file_gives_the_new_library(tmp_path):
    models = []
    for factor in (2, 3, 2, 3):
        doppio.compile(scaling(factor)).save(tmp_path / "net.so")
        models += [doppio.load(tmp_path / "net.so"), doppio.load(tmp_path / "net.so")]
    assert [model([1]).item() for model in models] == [2, 2, 3, 3] * 2


def test_a_model_is_saved_after_its_files_have_gone(tmp_path):
    (tmp_path / "first").mkdir()
    doppio.compile(scaling(2), name="twice").save(tmp_path / "first/net.so")
    model = doppio.load(tmp_path / "first/net.so")
    shutil.rmtree(tmp_path / "first")
    model.save(tmp_path / "copy.so")
    assert doppio.load(tmp_path / "copy.so")([4]) == 8
    assert "twice_model(void);" in (tmp_path / "copy.h").read_text()


def test_saving_keeps_a_header_of_the_user(tmp_path):
    (tmp_path / "net.h").write_text("int mine(void);")
    with pytest.raises(doppio.RunError, match="which doppio has not written"):
        doppio.compile(scaling(2)).save(tmp_path / "net.so")
    assert [path.name for path in tmp_path.glob("net.*")] == ["net.h"]
    assert (tmp_path / "net.h").read_text() == "int mine(void);"


def test_what_is_not_a_library_is_refused(tmp_path, parallel_library):
    (tmp_path / "text.so").write_text("text")
    (tmp_path / "cut.so").write_bytes(parallel_library.read_bytes()[:5000])
    for name, message in [("text", "not a compiled"), ("cut", "cut short"), ("none", "No such")]:
        with pytest.raises(doppio.RunError, match=f"{name}.so: .*{message}"):
            doppio.load(tmp_path / f"{name}.so")
