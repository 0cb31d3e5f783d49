"""`workspace`: blobs, and running nets and plans on them."""

import os

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import doppio
from doppio import core, utils, workspace
from doppio._compiler import compile_count
from doppio.proto import caffe2_pb2
from doppio.workspace import blobs
from model_references import empty_workspace  # noqa: F401
from on_gpu import STAND_INS
from small_onnx import output_of, start_script

X = np.array([[0.5, -1.0, 2.0], [1.5, 0.25, -0.75]], np.float32)


def run(op_type, inputs, outputs, **arguments):
    workspace.RunOperatorOnce(core.CreateOperator(op_type, inputs, outputs, **arguments))


def test_arrays_are_copied_in_and_out():
    fed = X.astype(">f4").T
    blobs["x"] = fed
    fed[:] = blobs["x"][:] = 0
    assert_array_equal(workspace.FetchBlob(b"x"), X.T, strict=True)
    with pytest.raises(RuntimeError, match="no blob 'y'"):
        workspace.FetchBlob("y")


def test_strings_are_held_but_not_computed_on():
    blobs.update(words=np.array([b"a\0b", b""], object), text="é")
    assert (blobs["words"].tolist(), blobs["text"]) == ([b"a\0b", b""], "é".encode())
    with pytest.raises(doppio.RunError, match="'words' holds strings"):
        run("Copy", "words", "copy")


@pytest.mark.parametrize("value", [[1.0], np.zeros(1, complex), np.array([None])])
def test_unsupported_values(value):
    with pytest.raises(TypeError, match="cannot feed 'x'"):
        workspace.FeedBlob("x", value)


def test_named_workspaces():
    blobs["x"] = X
    with workspace.WorkspaceGuard("other"):
        assert (workspace.CurrentWorkspace(), workspace.Blobs()) == ("other", [])
    assert workspace.Blobs() == ["x"] and "other" in workspace.Workspaces()
    with pytest.raises(doppio.Error, match="no workspace 'absent'"):
        workspace.SwitchWorkspace("absent")


def test_a_created_net_compiles_once_and_keeps_intermediates():
    init, net = core.Net("init"), core.Net("doubling")
    counter = utils.BuildUniqueMutexIter(init, net)
    net.Add([net.Relu("x", "r"), "r"], "x")
    workspace.RunNetOnce(init)
    with pytest.raises(doppio.Error, match="reads 'x'"):
        workspace.CreateNet(net)
    workspace.CreateNet(net, input_blobs=["x"])
    with pytest.raises(doppio.RunError, match="'x', which has no value yet"):
        workspace.RunNet(net)
    blobs["x"], before = X, compile_count()
    workspace.RunNet(net.Name(), 3)
    workspace.RunNetOnce(net)
    assert compile_count() == before + 1 and blobs[counter] == 4
    assert_array_equal(blobs["r"], 8 * np.maximum(X, 0))
    with pytest.raises(doppio.Error, match="overwrite=True"):
        workspace.CreateNet(net)


def test_a_failed_run_changes_nothing():
    net = core.Net("failing")
    net.Gather([net.Scale("x", "x", scale=2.0), "ids"], "y")
    blobs.update(x=X, ids=np.array([2]))
    workspace.CreateNet(net)
    with pytest.raises(doppio.RunError, match="Gather"):
        workspace.RunNet(net)
    assert not workspace.RunNet(net, allow_fail=True)
    assert_array_equal(blobs["x"], X)


def test_operators_that_give_no_tensor(capsys):
    run("CreateMutex", [], "mutex")
    assert b"holds no tensor" in blobs["mutex"]
    blobs["x"] = np.arange(3)
    run("Print", "x", [], limit=2)
    assert capsys.readouterr().err == "x int64[3]: 0,1\n" and workspace.Blobs() == ["mutex", "x"]
    with pytest.raises(doppio.CompileError, match="no operator 'Assert'"):
        run("Assert", "x", [])


def test_changing_sizes_stop_compiling():
    before = compile_count()
    for rows in range(2, 12):
        blobs.update(a=np.ones((rows, 3), np.float32), b=np.full((rows, 1), rows, np.float32))
        run("Sub", ["a", "b"], "c")
        assert_array_equal(blobs["c"], np.full((rows, 3), 1 - rows))
    assert compile_count() == before + 3
    blobs["b"] = np.ones((5, 1), np.float32)
    with pytest.raises(doppio.CompileError, match="Sub"):
        run("Sub", ["a", "b"], "c")


def test_values_that_the_compiler_needs():
    net = core.Net("valued")
    net.OneHot(["labels", "width"], "hot")
    net.XavierFill("shape", "w", input_as_shape=True)
    blobs.update(labels=np.array([0, 2]), width=np.array([3]), shape=np.array([2, 5]))
    workspace.RunNetOnce(net)
    blobs["labels"], before = np.array([1, 1]), compile_count()
    workspace.RunNetOnce(net)
    assert compile_count() == before and blobs["hot"].tolist() == [[0, 1, 0]] * 2
    blobs["shape"] = np.array([4, 1])
    workspace.RunNetOnce(net)
    assert blobs["w"].shape == (4, 1)


def test_a_branch_not_taken_leaves_its_blob():
    branch = core.Net("branch")
    branch.Relu("x", "y")
    blobs.update(x=X, go=np.array(False))
    run("If", "go", [], then_net=branch)
    assert "y" not in blobs
    blobs["go"] = np.array(True)
    run("If", "go", [], then_net=branch)
    assert_array_equal(blobs["y"], np.maximum(X, 0))


def test_seeded_fills_repeat_and_others_do_not():
    net = core.Net("fills")
    with core.DeviceScope(core.DeviceOption(caffe2_pb2.CPU, random_seed=7)):
        net.UniformFill([], "a", shape=[8])
        net.UniformFill([], "b", shape=[8])
    net.UniformFill([], "free", shape=[8])

    def draws(action):
        action(net)
        return [tuple(blobs[name]) for name in ("a", "b", "free")]

    first, second = draws(workspace.RunNetOnce), draws(workspace.RunNetOnce)
    assert first[:2] == second[:2] and len({*first, *second}) == 4
    workspace.CreateNet(net)
    assert draws(workspace.RunNet)[0] == first[0] != draws(workspace.RunNet)[0]


def test_a_plan_with_a_stop_blob():
    init, body = core.Net("start"), core.Net("turn")
    counter = utils.BuildUniqueMutexIter(init, body)
    body.Scale("x", "x", scale=2.0)
    stop = body.GE([counter, body.Const([3])], "stop")
    workspace.RunNetOnce(init)
    own = workspace.C.Workspace()
    own.create_blob("x").feed(X)
    step = core.execution_step("loop", body, should_stop_blob=stop)
    own.run(core.Plan(core.execution_step("all", [init, step])))
    blobs["x"] = X
    workspace.RunPlan(step)
    assert_array_equal(blobs["x"], 8 * X)
    assert_array_equal(own.blobs["x"].fetch(), 8 * X)


def test_predictors_and_inferred_shapes():
    init, net = core.Net("weights"), core.Net("predict")
    init.Const(X, "w")
    net.AddExternalOutput(net.MatMul(["x", "w"], "y", trans_b=1))
    predictor = workspace.Predictor(init.Proto().SerializeToString(), net)
    assert_allclose(predictor.run([X])[0], X @ X.T)
    shapes, types = workspace.InferShapesAndTypes([init, net], {"x": [2, 3]})
    assert (shapes["y"], types["y"], workspace.Blobs()) == ([2, 2], core.DataType.FLOAT, [])


def test_a_python_operator_sees_the_workspace():
    def add_offset(inputs, outputs, blobs):
        outputs[0].feed(inputs[0].data + blobs.blobs["offset"].fetch())

    net = core.Net("calling")
    net.Python(add_offset, pass_workspace=True)("x").Relu([], "y")
    blobs.update(x=X, offset=np.float32(1))
    workspace.RunNetOnce(net)
    assert_array_equal(blobs["y"], np.maximum(X + 1, 0))


ON_A_GPU = """
import numpy as np
from doppio import core, workspace

net = core.Net("on_gpu")
net.AddGradientOperators([net.Sqr("x")])
net.RunAllOnGPU()
workspace.FeedBlob("x", np.float32([1, 2]))
workspace.RunNetOnce(net)
print(workspace.has_gpu_support, workspace.FetchBlob("x_grad"))
"""


@pytest.mark.skipif(not (STAND_INS / "libcuda.so.1").exists(), reason="there is no CUDA target")
def test_a_net_runs_on_a_gpu():
    env = dict(os.environ)
    if env.get("DOPPIO_TEST_GPU", "0") == "0":
        env["LD_LIBRARY_PATH"] = str(STAND_INS)
    assert output_of(start_script(ON_A_GPU, env=env)).strip() == "True [2. 4.]"


def test_a_cuda_option_does_not_fall_back_on_the_cpu():
    blobs["x"] = X
    with pytest.raises(doppio.Error, match="GPU|CUDA"):
        run("Relu", "x", "y", device_option=core.DeviceOption(caffe2_pb2.CUDA, 999))


def test_a_seed_leaves_other_operators_free_in_gradients_and_plans():
    trained = core.Net("trained")
    kept, _ = trained.Dropout("ones", ["free", "mask"], is_test=0)
    trained.AddGradientOperators(
        [kept.Mul(trained.UniformFill([], "a", shape=[64], random_seed=7))]
    )
    seeded, free = core.Net("seeded"), core.Net("free")
    seeded.UniformFill([], "a", shape=[64], random_seed=7)
    free.Dropout("a", ["free", "mask"], is_test=0)
    plan = core.Plan("plan")
    plan.AddStep(seeded)
    plan.AddStep(core.execution_step("often", free, num_iter=2))
    blobs["ones"] = np.ones(64, np.float32)
    for run, what in (workspace.RunNetOnce, trained), (workspace.RunPlan, plan):
        draws = [run(what) and workspace.FetchBlobs(["a", "mask"]) for _ in range(2)]
        assert (draws[0][0] == draws[1][0]).all() and (draws[0][1] != draws[1][1]).any()
    with pytest.warns(doppio.CompileWarning, match="random_seed"):
        workspace.RunPlan(core.execution_step("together", [seeded, free]))


def test_a_plan_leaves_its_nets_created():
    net = core.Net("double")
    net.Add(["x", "x"], "x")
    blobs["x"] = np.float32([1])
    workspace.RunPlan(core.execution_step("twice", net, num_iter=2))
    workspace.RunNet(net)
    assert blobs["x"] == 8


def test_a_python_operator_cannot_fetch_what_the_run_has_yet_to_store():
    def fetching(name):
        net = core.Net("peek")
        net.Scale("x", "a", scale=2.0)
        net.Python(lambda _, outputs: outputs[0].feed(blobs[name]))([], "y")
        return net

    blobs.update(x=np.float32([1]), a=np.float32([0]))
    with pytest.raises(doppio.RunError, match="pass_workspace"):
        workspace.RunNetOnce(fetching("a"))
    workspace.RunNetOnce(fetching("x"))
    assert blobs["y"] == 1 and blobs["a"] == 2


@pytest.mark.parametrize(
    "values",
    [
        0.1,
        [2.0**52 + 1],
        [[0.5, 1e-60], [-np.pi, 1e300]],
        [0.1, 0.0, -0.0, np.inf, -np.inf, np.nan, 5e-324, np.finfo(float).max],
    ],
)
def test_a_constant_of_float64_is_exact(values):
    net = core.Net("exact")
    blob = net.Const(values, "k", dtype=np.float64)
    workspace.RunNetOnce(net)
    assert repr(workspace.FetchBlob(blob).tolist()) == repr(np.array(values).tolist())
