"""What each release stored opens whole, and goes on as it did then. store.py made the files."""

import json

import numpy as np
import pytest
import safetensors.numpy
from google.protobuf import text_format

import doppio
from conftest import call, save_arrays
from doppio import autograd as ag
from doppio.proto.caffe2_pb2 import NetDef
from releases import each_library, each_release  # noqa: F401
from store import STEPS_AFTER, STEPS_BEFORE, STORED, EveryLayer, run_nets, state_of, step_of, train
from tiny_net import MODEL, batch


def assert_state(state, expected, rtol):
    assert state.keys() == expected.keys()
    for name, values in expected.items():
        assert np.shape(state[name]) == np.shape(values), name
        np.testing.assert_allclose(state[name], values, rtol=rtol, atol=rtol / 100, err_msg=name)


def test_this_version_has_stored_its_files():
    assert (STORED / doppio.__version__).is_dir(), "run store.py"


def test_training_resumes_in_python(release, library):
    model = doppio.load(library)
    model.load_checkpoint(release.checkpoint)
    assert_state(state_of(model), release.expected("saved"), rtol=0)
    losses = train(model, STEPS_BEFORE, STEPS_AFTER)
    assert losses == pytest.approx(release.expected("losses"), rel=1e-4)
    assert_state(state_of(model), release.expected("resumed"), rtol=1e-4)


def test_the_first_state_is_whole(release, library):
    model = doppio.load(library)
    train(model, 0, STEPS_BEFORE)
    assert_state(state_of(model), release.expected("saved"), rtol=1e-4)


def test_training_resumes_in_doppio_run(release, library, tmp_path):
    checkpoint, new = release.checkpoint, tmp_path / "new.safetensors"
    for step in range(STEPS_BEFORE, STEPS_BEFORE + STEPS_AFTER):
        save_arrays(tmp_path / "in.npz", batch(step))
        files = ["--inputs", tmp_path / "in.npz", "--load", checkpoint, "--save", new]
        call("doppio-run", library, *files)
        checkpoint = new
    assert_state(safetensors.numpy.load_file(new), release.expected("resumed"), rtol=1e-4)
    profile = json.loads(call("doppio-run", library, *files[:4], "--profile", "--json").stdout)
    assert any(node["type"] == "MatMul" for each in profile["kernels"] for node in each["nodes"])


def test_a_checkpoint_gives_its_weights_to_the_compiler(release):
    saved, x = {k: np.array(v) for k, v in release.expected("saved").items()}, batch(0)["x"]
    model = doppio.compile(MODEL, weights=release.checkpoint, outputs=["product", "y"])
    np.testing.assert_allclose(
        model.run({**batch(0), "past": x})["product"], (x - x.mean(0)) @ saved["w"], atol=1e-5
    )


def test_inspect_describes_the_library(release):
    path = release.folder / "library.so"
    described = json.loads(call("doppio", "inspect", "--json", path).stdout)
    assert described["compiler_version"] == release.folder.name
    tensors = described["state"] + described["carried"]
    assert {tensor["name"] for tensor in tensors} == release.expected("saved").keys()
    assert "x86-64" in call("doppio", "inspect", path).stdout


def test_saved_nets_train(release):
    paths = [release.folder / name for name in ("init.pbtxt", "net.pbtxt")]
    expected = pytest.approx(release.expected("nets"), rel=1e-4)
    assert run_nets(*(text_format.Parse(path.read_text(), NetDef()) for path in paths)) == expected
    model = doppio.compile(paths[1], init=paths[0], inputs=batch(0), outputs="loss")
    assert [model(**batch(0)).item() for _ in range(3)] == expected


def test_autograd_resumes(release):
    model, adam = EveryLayer(), ag.Adam(0.05)
    with np.load(release.folder / "layers.npz") as states:
        model.set_states(states)
        model.init_params(np.zeros((3, 2), np.int32))
        assert_state({k: v.numpy() for k, v in model.get_states().items()}, dict(states), rtol=0)
    with np.load(release.folder / "adam.npz") as states:
        adam.set_states(model.get_params(), states)
    losses = [step_of(model, adam) for _ in range(STEPS_AFTER)]
    assert losses == pytest.approx(release.expected("autograd"), rel=1e-3)
