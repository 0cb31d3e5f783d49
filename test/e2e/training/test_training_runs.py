"""Whole training runs of compiled nets: stopping and going on, failures, and several ranks."""

import signal
import subprocess

import numpy as np
import onnx
import pytest
import safetensors.numpy
from onnx import TensorProto, helper, numpy_helper

from c_interface import Model, fails
from conftest import BIN
from mpi import MPIRUN, needs_mpi
from onnx_graph import floats, parse

FEATURES, HIDDEN, CLASSES, SAMPLES = 6, 16, 3, 70
OPTIMIZERS = ["sgd", "momentum", "nesterov", "adam", "adamw", "adagrad", "rmsprop"]


def classifier(batch_norm=False, dropout=False, batch="batch"):
    generator = np.random.default_rng(0)
    shapes = {"w1": (FEATURES, HIDDEN), "b1": HIDDEN, "w2": (HIDDEN, CLASSES), "b2": CLASSES}
    weights = {name: generator.normal(0, 0.4, shape).astype("f4") for name, shape in shapes.items()}
    nodes = [helper.make_node("Gemm", ["x", "w1", "b1"], ["hidden"])]

    def append(kind, more_inputs, outputs, **attributes):
        inputs = [nodes[-1].output[0], *more_inputs]
        nodes.append(helper.make_node(kind, inputs, outputs, **attributes))

    if batch_norm:
        norm = {
            name: generator.uniform(0.5, 1.5, HIDDEN).astype("f4")
            for name in ["scale", "shift", "mean", "variance"]
        }
        weights |= norm
        append("BatchNormalization", norm, ["normal", "new_mean", "new_variance"], training_mode=1)
    append("Tanh", [], ["active"])
    if dropout:
        weights |= {"ratio": np.array(0.2, "f4"), "training": np.array(True)}
        append("Dropout", ["ratio", "training"], ["kept"])
    append("Gemm", ["w2", "b2"], ["scores"])
    graph = helper.make_graph(
        nodes,
        "classifier",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [batch, FEATURES])],
        [helper.make_tensor_value_info("scores", TensorProto.FLOAT, [batch, CLASSES])],
        [numpy_helper.from_array(array, name) for name, array in weights.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])
    onnx.checker.check_model(model)
    return model


def compile_trainer(doppio, model, *flags, optimizer="adam"):
    return doppio.compile(
        model, "--loss-fn", "cross-entropy", "--optimizer", optimizer, "--lr", "0.02", *flags
    )


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    """Also puts it in data.npz, in the current folder."""
    monkeypatch.chdir(tmp_path)
    x = np.random.default_rng(1).normal(size=(SAMPLES, FEATURES)).astype("f4")
    arrays = {"x": x, "labels": x[:, :CLASSES].argmax(axis=1)}
    np.savez("data.npz", **arrays)
    return arrays


def command(library, flags):
    return [BIN / "doppio-run", library.path, "--inputs=data.npz", "--save=state", *flags.split()]


def train(library, flags, launcher=()):
    """Returns the state at the end, which stays in the file `state`."""
    subprocess.run([*launcher, *command(library, flags)], check=True, timeout=120)
    return safetensors.numpy.load_file("state")


def bits(state):
    return {name: array.tobytes() for name, array in state.items()}


@pytest.mark.parametrize("batch", ["batch", 10])
def test_a_net_learns_its_data(doppio, data, batch):
    library = compile_trainer(doppio, classifier(batch_norm=True, dropout=True, batch=batch))
    train(library, "--epochs 30 --batch-size 10")
    flags = ["--load", "state", "--entry", "run"]
    scores = [library.run({"x": x}, flags=flags)["scores"] for x in np.split(data["x"], 7)]
    assert np.mean(np.concatenate(scores).argmax(axis=1) == data["labels"]) > 0.9


def test_a_checkpoint_bakes_into_a_library_that_infers_the_same(doppio, data):
    library = compile_trainer(doppio, classifier())
    train(library, "--epochs 3")
    want = library.run(data, flags=["--load", "state", "--entry", "run"])["scores"]
    got = doppio.compile(classifier(), "--weights", "state").run(data)["scores"]
    np.testing.assert_allclose(got, want, atol=1e-5)


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_stopping_and_going_on_gives_the_same_bits(doppio, optimizer):
    model = classifier(batch_norm=True, dropout=True)
    library = compile_trainer(doppio, model, optimizer=optimizer)
    whole = train(library, "--batch-size 16 --epochs 3")
    part = train(library, "--batch-size 16 --steps 6")
    for name in ["w1", "scale", "mean", "variance", "random.counter"]:
        assert not np.array_equal(part[name], whole[name]), name
    assert bits(train(library, "--batch-size 16 --epochs 3 --resume state")) == bits(whole)


def test_ctrl_c_saves_a_state_that_goes_on_the_same(doppio):
    library = compile_trainer(doppio, classifier(batch_norm=True, dropout=True))
    words = command(library, "--batch-size 4 --epochs 1000000000")
    with subprocess.Popen(words, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=60)
    assert process.returncode == -signal.SIGINT
    flags = f"--batch-size 4 --steps {safetensors.numpy.load_file('state')['optimizer.step'] + 9}"
    resumed = train(library, flags + " --resume state")
    assert bits(resumed) == bits(train(library, flags))


@pytest.mark.parametrize("label", [CLASSES, -7])
def test_a_failed_call_leaves_the_state(doppio, data, label):
    library = compile_trainer(doppio, classifier(batch_norm=True, dropout=True))
    instance = Model(library.path).instance()
    instance.run("train", data["x"], data["labels"])
    before = bits(instance.state())
    with fails("RUN_FAILED: "):
        instance.run("train", data["x"], np.append(data["labels"][:-1], label))
    assert bits(instance.state()) == before


def test_a_missing_all_reduce_leaves_the_state(doppio, data):
    model = classifier(batch_norm=True, dropout=True)
    instance = Model(compile_trainer(doppio, model, "--data-parallel").path).instance()
    before = bits(instance.state())
    with fails("the instance's options have no all_reduce"):
        instance.run("train", data["x"], data["labels"])
    assert bits(instance.state()) == before


def test_inference_leaves_the_state(doppio, data):
    model = classifier(batch_norm=True, dropout=True)
    instance = Model(compile_trainer(doppio, model, "--data-parallel").path).instance()
    before = bits(instance.state())
    instance.run("run", data["x"])
    assert bits(instance.state()) == before


def test_the_learning_rate_scales_a_step(doppio):
    library = compile_trainer(doppio, classifier(), optimizer="sgd")
    start = numpy_helper.to_array(classifier().graph.initializer[0])
    still, usual, tenfold = (
        train(library, "--steps 1 " + flag)["w1"] - start for flag in ["--lr 0", "", "--lr 0.2"]
    )
    assert usual.any() and not still.any()
    np.testing.assert_allclose(tenfold, 10 * usual, atol=1e-6)


def test_the_learning_rate_changes_between_calls(doppio, data):
    instance = Model(compile_trainer(doppio, classifier()).path).instance()
    losses = []
    for rate in [0.02, 0, 0.02, 0.02]:
        instance.write(b"optimizer.learning_rate", np.array(rate, "f4"))
        losses.append(instance.run("train", data["x"], data["labels"]))
    assert losses[0] > losses[1] == losses[2] > losses[3]


@needs_mpi
@pytest.mark.parametrize("optimizer", ["momentum", "adam"])
def test_two_ranks_match_one_with_twice_the_batch(doppio, optimizer):
    alone = compile_trainer(doppio, classifier(), optimizer=optimizer)
    parallel = compile_trainer(doppio, classifier(), "--data-parallel", optimizer=optimizer)
    want = train(alone, "--epochs 5 --batch-size 16")
    for flags, launcher in [("--batch-size 16", []), ("--batch-size 8", MPIRUN)]:
        got = train(parallel, "--epochs 5 " + flags, launcher)
        assert got.keys() == want.keys()
        for name in want:
            np.testing.assert_allclose(got[name], want[name], atol=1e-5, err_msg=name)


@needs_mpi
def test_two_ranks_go_on_with_the_same_bits(doppio):
    model = classifier(batch_norm=True, dropout=True)
    library = compile_trainer(doppio, model, "--data-parallel")
    whole = train(library, "--batch-size 8 --epochs 3", MPIRUN)
    train(library, "--batch-size 8 --steps 6", MPIRUN)
    assert bits(train(library, "--batch-size 8 --epochs 3 --resume state", MPIRUN)) == bits(whole)


def test_a_loss_that_is_nan_replaces_no_checkpoint(doppio):
    model = parse("(float[2] x) => (float[2] y) { y = Mul (x, w) }", w=floats(1, 2))
    library = doppio.compile(model, "--loss", "y", "--optimizer", "sgd").path
    data, state = doppio.folder / "data.npz", doppio.folder / "state"
    state.write_text("old")
    np.savez(data, x=floats(1, np.nan))
    done = doppio.call(
        "doppio-run", library, "--inputs", data, "--steps=1", "--save", state, status=1
    )
    assert "the loss is NaN in step 1" in done.stderr
    assert state.read_text() == "old"


def test_losses_come_first_in_their_order(doppio):
    model = parse("(float[2] x) => (y) { a = Mul (x, w) b = Sin (a) y = Neg (b) }", w=floats(1, 2))
    library = doppio.compile(model, "--loss", "a", "--loss", "b", "--optimizer", "sgd")
    assert list(library.run({"x": floats(1, 2)})) == ["a", "b", "y"]


def test_a_loss_that_is_a_weight_has_its_gradient(doppio):
    model = parse(
        "(float[1] x) => (fit, size) { fit = Mul (x, w) size = ReduceSum (w) }", w=floats(1)
    )
    library = doppio.compile(model, "--loss", "fit", "--loss", "size")
    assert library.run({"x": floats(3)})["w_grad"] == 4


def test_statistics_behind_a_cast_are_updated(doppio):
    model = parse(
        """(float[4, 1] x) => (y) {
            m = Cast <to = 1> (mean)
            v = Cast <to = 1> (variance)
            y, a, b = BatchNormalization <training_mode = 1, momentum = 0.5> (x, scale, shift, m, v)
        }""",
        scale=floats(1),
        shift=floats(0),
        mean=np.zeros(1),
        variance=np.ones(1),
    )
    library, path = doppio.compile(model, "--loss", "y", "--optimizer", "sgd"), doppio.folder / "s"
    library.run({"x": floats(1, 1, 1, 5)[:, None]}, flags=["--save", path])
    state = safetensors.numpy.load_file(path)
    assert (state["mean"], state["variance"]) == (1, 2.5)


def test_a_weight_may_be_moved_along_many_paths(doppio):
    moves = "t{0} = Transpose (w{0}) w{1} = Concat <axis = 0> (t{0}, t{0})"
    nodes = " ".join(moves.format(i, i + 1) for i in range(36))
    model = parse(f"(float x) => (y) {{ {nodes} y = Mul (w36, x) }}", w0=floats([1]))
    assert "net.write" in doppio.ir(model, "update", "--loss", "y", "--optimizer", "sgd")


def test_batches_are_cut_along_a_size_that_is_named_like_one(doppio):
    model = parse("(float[t, Batch_size] x) => (y) { y = Mul (x, w) }", w=floats(1))
    library = doppio.compile(model, "--loss", "y", "--optimizer", "sgd")
    results = library.run({"x": np.ones((6, 4), "f4")}, repeat=None, flags=["--batch-size", 2])
    assert results["y"].shape == (6, 2)
