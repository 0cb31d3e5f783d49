"""`AddGradientOperators`, users' gradients, and the checkers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import doppio
from doppio import core, gradient_checker, test_util, workspace

X = np.array([[0.5, -1.0, 2.0], [1.5, 0.25, -0.75]], np.float32)


@pytest.fixture(autouse=True)
def clean_slate(monkeypatch):
    workspace.ResetWorkspace()
    monkeypatch.setattr(core.GradientRegistry, "gradient_registry_", {})


def run(net, **blobs):
    workspace.blobs.update(blobs)
    workspace.RunNetOnce(net)
    return workspace.blobs


def test_labels_and_stopped_blobs_get_no_gradient():
    net = core.Net("paths")
    net.FC(["x", "w", "b"], "h").Relu([], "h")
    net.StopGradient(net.Relu("frozen", "f"), "f")
    net.Cast(net.Cast("rounded", "whole", to=core.DataType.INT32), "back", to=core.DataType.FLOAT)
    net.SoftmaxWithLoss([net.Sum(["h", "f", "back"], "z"), "label"], ["p", "loss"])
    net.Accuracy(["p", "label"], "accuracy")
    expected = {name: f"{name}_grad" for name in ["x", "w", "b", "h", "z", "back", "whole"]}
    assert net.AddGradientOperators(["loss"]) == expected | {"loss": "loss_autogen_grad"}


def test_later_operators_read_gradients_and_the_saved_net_compiles(tmp_path):
    net = core.Net("saved")
    gradients = net.AddGradientOperators([net.Sqr("x").SumElements()])
    net.AddExternalOutput(net.Sub(["x", gradients["x"]], "next"))
    assert_allclose(run(net, x=X)["next"], -X)
    (tmp_path / "net.pbtxt").write_text(str(net.Proto()))
    assert_allclose(doppio.compile(tmp_path / "net.pbtxt", inputs={"x": X})(X), -X)


def test_skip_and_outside_gradients():
    net = core.Net("skipped")
    net.Scale("x", "a", scale=3.0).Sqr([], "y").Scale([], "z", scale=2.0)
    gradients = net.AddGradientOperators({"y": "dy", "z": None}, skip=1)
    assert gradients == {"z": "z_autogen_grad", "y": "y_grad", "a": "a_grad"}
    assert_allclose(run(net, x=X, dy=X)["a_grad"], (X + 2) * 6 * X)
    with pytest.raises(ValueError, match="no blob 'lost'"):
        net.AddGradientOperators(["lost"])


def test_a_second_derivative():
    net = core.Net("second_order")
    first = net.AddGradientOperators([net.Cube("x", "y")])
    second = net.AddGradientOperators([net.Copy(first["x"], "slope")])
    assert_allclose(run(net, x=X)[second["x"]], 6 * X)


def test_lookups_give_slices():
    net = core.Net("lookups")
    pooled = net.SparseLengthsMean(["table", "ids", "lengths"], "pooled")
    net.Mul([pooled, net.Gather(["table", "rows"], "picked")], "y")
    net.Add([net.Gather(["mixed", "rows"]), "mixed"], "z")
    gradients = net.AddGradientOperators(["y", "z"])
    assert gradients["mixed"] == "mixed_grad" and "ids" not in gradients
    ids, lengths, rows = (np.array(each, np.int32) for each in ([1, 1, 0], [2, 1], [0, 0]))
    blobs = run(net, table=X, mixed=X, ids=ids, lengths=lengths, rows=rows)
    assert blobs[gradients["table"].indices].tolist() == [0, 0, 1, 1, 0]
    assert_allclose(blobs[gradients["table"].values], [X[1], X[0], X[0] / 2, X[0] / 2, X[0]])


def test_a_registered_gradient_applies_in_a_loop():
    @core.GradientRegistry.RegisterGradient("Floor")
    def straight_through(op, g_output):
        dx = core.GetGradientName(op.input[0])
        return core.CreateOperator("Scale", g_output, dx, scale=3.0), [dx]

    net, test, body = core.Net("loop"), core.Net("test"), core.Net("body")
    test.LT([test.Iter("turn", "turn"), test.Const([3])], "go")
    body.Floor(body.Mul(["y", "w"], "product"), "y")
    net.Copy("x", "y")
    net.While("go", [], cond_net=test, loop_net=body)
    with core.NameScope("elsewhere"):
        assert net.AddGradientOperators(["y"]).keys() >= {"x", "w"}
    blobs = run(net, x=X, w=np.full_like(X, 2), turn=np.zeros(1, np.int64))
    assert_allclose(blobs["x_grad"], np.full_like(X, 36))


def test_the_net_checker_finds_a_wrong_gradient():
    net = core.Net("checked")
    net.Tanh("x", "y")
    check = gradient_checker.NetGradientChecker.Check
    assert check(net, ["y"], {"x": X}, "x", step_size=0.01)[1] < 1e-3
    core.GradientRegistry.RegisterGradient("Tanh")(
        lambda op, dy: (core.CreateOperator("Copy", dy, "dx"), ["dx"])
    )
    with pytest.raises(AssertionError, match="gradient of 'x'"):
        check(net, ["y"], {"x": X}, "x", step_size=0.01)
    assert workspace.Blobs() == []


def test_comparing_nets():
    square, product, cube = (core.Net("compared") for _ in range(3))
    outputs = [[square.Sqr("x", "y")], [product.Mul(["x", "x"], "y")], [cube.Cube("x", "y")]]
    compare = gradient_checker.NetGradientChecker.CompareNets
    compare([square, product], outputs[:2], [0], ["x"], {"x": X})
    with pytest.raises(AssertionError, match="differ in y"):
        compare([square, cube], outputs[::2], [0], ["x"], {"x": X})


class TestAssertions(test_util.TestCase):
    def test_references(self):
        op = core.CreateOperator("Sqr", "x", "y")
        options = {"output_to_grad": "y", "grad_reference": lambda dy, ys, xs: [2 * xs[0] * dy]}
        self.assertReferenceChecks(None, op, [X], np.square, **options)
        with pytest.raises(AssertionError, match="'y' differs"):
            self.assertReferenceChecks(None, op, [X], np.abs, **options)

    def test_gradients_in_place_sparse_and_random(self):
        self.assertGradientChecks(None, core.CreateOperator("Tanh", "x", "x"), [X], 0, [0])
        gather = core.CreateOperator("Gather", ["x", "i"], "y")
        self.assertGradientChecks(None, gather, [X, np.array([1, 1])], 0, [0])
        dropout = core.CreateOperator("Dropout", "x", ["y", "mask"], is_test=False)
        self.assertGradientChecks(None, dropout, [X], 0, [0])
        with pytest.raises(AssertionError, match="gradient of 'x'"):
            self.assertGradientChecks(
                None, core.CreateOperator("StopGradient", "x", "y"), [X], 0, [0]
            )


@pytest.mark.parametrize("dtype", [np.float64, np.float16])
def test_objective_of_another_float_type(dtype):
    net = core.Net("precision")
    net.AddGradientOperators([net.Sqr("x")])
    gradient = run(net, x=X.astype(dtype))["x_grad"]
    assert gradient.dtype == dtype and (gradient == 2 * X).all()


# The expected gradients are Caffe2's.
KINKS = [
    ("MaxPool", "x", (1, 1, 2, 3), {"kernel": 2}, [1, 2, 0, 0, 2, 0]),
    ("MaxPool1D", "x", (1, 1, 6), {"kernels": [3], "strides": [3]}, [1, 1, 0, 0, 1, 0]),
    ("Max", "xx", (6,), {}, [2] * 6),
    ("ReduceMin", "x", (2, 3), {"axes": [1]}, [0, 0, 1, 1, 0, 1]),
    ("ReduceBackMax", "xn", (1, 6), {}, [1, 1, 0, 0, 1, 0]),
    ("RowwiseMax", "x", (1, 2, 3), {}, [1, 1, 0, 0, 1, 0]),
    ("LengthsMax", "xn", (6, 1), {}, [1, 1, 0, 0, 1, 0]),
    ("SortedSegmentRangeMax", "xi", (6, 1), {}, [1, 1, 0, 0, 1, 0]),
    ("Clip", "x", (6,), {"min": 0.0, "max": 1.0}, [0] * 6),
]


def test_ties_and_corners_follow_caffe2():
    net, blobs = core.Net("kinks"), {"n": np.int32([6]), "i": np.zeros(6, np.int32)}
    ys = []
    for name, inputs, shape, arguments, _ in KINKS:
        blobs[name] = np.float32([1, 1, 0, 0, 1, 0]).reshape(shape)
        ys.append(getattr(net, name)([name if b == "x" else b for b in inputs], **arguments))
    net.AddGradientOperators(ys)
    after = run(net, **blobs)
    assert [after[f"{case[0]}_grad"].ravel().tolist() for case in KINKS] == [c[-1] for c in KINKS]


@pytest.mark.parametrize(
    ("name", "arguments", "slopes"),
    [
        ("LeakyRelu", {"alpha": 0.0}, [0, 1]),
        ("LeakyRelu", {"alpha": -0.5}, [-0.5, 1]),
        ("Elu", {"alpha": 0}, [0, 1]),
        ("Elu", {"alpha": -1.0}, [-np.exp(-2), 1]),
        ("Selu", {"alpha": -1.0, "scale": 2.0}, [-2 * np.exp(-2), 2]),
        ("Selu", {"alpha": 1.0, "scale": -2.0}, [-2 * np.exp(-2), -2]),
    ],
)
def test_an_output_that_hides_the_inputs_sign(name, arguments, slopes):
    net = core.Net("signs")
    net.AddGradientOperators([getattr(net, name)("x", **arguments)])
    assert_allclose(run(net, x=np.float32([-2, 3]))["x_grad"], slopes, rtol=1e-5)


def test_kinks_in_place_on_integers_and_twice_over():
    net = core.Net("awkward")
    whole = net.Cast("x", "whole", to=core.DataType.INT32)
    net.Cast(net.ReduceMax(whole, axes=[]), "most", to=core.DataType.FLOAT)
    net.Max([net.Copy("z", "a"), "x"], "a").Mul("most", "b")
    net.AddGradientOperators(["b"])
    assert_allclose(run(net, x=X, z=0 * X)["x_grad"], 2 * (X > 0))

    net = core.Net("second_order")
    y = net.ReduceMax("x", axes=[1]).Sqr()
    net.AddGradientOperators([net.Copy(net.AddGradientOperators([y])["x"], "slope")])
    assert_allclose(run(net)["x_grad"], [[0, 0, 2], [2, 0, 0]])


def test_registered_gradient_replaces_the_rule_for_ties():
    core.GradientRegistry.RegisterGradient("Max")(lambda op, dys: ([], [dys[0], None]))
    net = core.Net("own")
    assert "z" not in net.AddGradientOperators([net.Max(["x", "z"])])
    assert (run(net, x=X, z=0 * X)["x_grad"] == 1).all()


def test_operators_can_be_inserted_and_removed_after_differentiating():
    net = core.Net("edited")
    net.Scale("x", "x", scale=2.0)
    net.Scale("x", "a", scale=3.0).Copy([], "unused")
    net.AddGradientOperators([net.Sqr("a")], skip=1)
    del net.Proto().op[2]
    assert_allclose(run(net, x=X)["x_grad"], 36 * X)
    for _ in range(3):
        net.Proto().op.insert(2, core.CreateOperator("Copy", "a", "seen"))
    assert_allclose(run(net, x=X)["x_grad"], 36 * X)
    with pytest.raises(doppio.CompileError, match="as one net"):
        workspace.RunOperatorOnce(net.Proto().op[-1])


def test_clone_without_the_first_operator_keeps_the_gradient():
    net = core.Net("masked")
    net.Copy("x", "unused")
    net.AddGradientOperators([net.Sqr("x")])
    assert_allclose(run(net.Clone("rest", op_id_mask=[1, 2, 3]), x=X)["x_grad"], 2 * X)


def test_gradient_through_a_python_operator_without_one_is_refused():
    net = core.Net("opaque")
    y = net.Python(lambda inputs, outputs: outputs[0].feed(inputs[0].data))("x", "y")
    net.AddGradientOperators([y.Add("x")])
    with pytest.raises(doppio.CompileError, match="gradient|derivative"):
        run(net, x=X)
