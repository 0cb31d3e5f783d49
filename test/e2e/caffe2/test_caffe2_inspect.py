"""`doppio inspect` on Caffe2 nets and plans, and suggestions for the names of blobs."""

import json

import pytest

from caffe2_nets import Net, as_binary, fill, floats, init_flags, op

NET = Net(op("FC", "data w b", "hidden"), op("Relu", "hidden", "scores"), inputs="data w b")
TYPED = ["--input", "data:f32[batch,4]"]


@pytest.fixture
def init(tmp_path):
    return init_flags(tmp_path, fill("w", floats(3, 4)), op("XavierFill", "", "b", shape=[3]))


@pytest.fixture
def inspect(doppio):
    def call(content, *flags):
        path = doppio.path_of(content)
        return json.loads(doppio.call("doppio", "inspect", path, "--json", *flags).stdout)

    return call


def types(tensors):
    return {tensor["name"]: tensor["type"] for tensor in tensors}


def test_a_net_with_all_that_it_needs(inspect, init):
    found = inspect(NET.text(), *init, *TYPED)
    assert (found["format"], found["problem"]) == ("caffe2", None)
    assert types(found["inputs"]) == {"data": "f32[batch,4]"}
    assert types(found["results"]) == {"scores": "f32[batch,3]"}
    assert found["weights"] == {"count": 2, "elements": 15, "bytes": 60, "is_lower_bound": False}
    assert found["flops"]["count"] == "24*batch"


def test_a_net_without_input_types(inspect, init):
    found = inspect(NET.binary(), *init)
    assert types(found["inputs"]) == {"data": None}
    assert types(found["results"]) == {"scores": None}
    assert found["operators"] == {"FC": 1, "Relu": 1}
    assert found["weights"]["elements"] == 15
    assert "--input 'data:" in found["problem"]


def test_a_net_without_its_init_net(inspect):
    found = inspect(NET.binary())
    assert list(types(found["inputs"])) == ["data", "w", "b"]
    assert "--init" in found["problem"]


def test_an_init_net_alone(inspect):
    found = inspect(Net(fill("w", floats(3, 4))).binary())
    assert found["weights"]["bytes"] == 48 and "this is an init net" in found["problem"]


def test_state(inspect, tmp_path):
    net = Net(op("Add", "total x", "total"), outputs="total")
    found = inspect(net.binary(), *init_flags(tmp_path, fill("total", floats(2))))
    assert types(found["state"]) == {"total": "f32[2]"}


def test_unsupported_operators_in_subnets_and_the_init_net(inspect, tmp_path):
    net = Net(
        op("Warp", "x w", "a"),
        op("If", "c", "y", then_net=Net(op("Warp", "a", "y")), else_net=Net(op("Relu", "a", "y"))),
    )
    found = inspect(net.binary(), *init_flags(tmp_path, op("LoomFill", "", "w")))
    assert found["operators"] == {"Warp": 2, "If": 1, "Relu": 1}
    assert found["unsupported"]["operators"] == [
        {"name": "LoomFill", "nodes": ["w"]},
        {"name": "Warp", "nodes": ["a", "y"]},
    ]
    assert found["weights"] == {"count": 1, "elements": 0, "bytes": 0, "is_lower_bound": True}


def test_each_refused_operator_is_listed(inspect, init):
    net = Net(
        op("FC", "data w b", "a", axis=7),
        op("Relu", "a", "a"),
        op("Softmax", "data", "c", axis=9),
        op("Tanh", "data", "d"),
    )
    found = inspect(net.binary(), *init, *TYPED)["unsupported"]
    assert [(node["name"], node["operator"]) for node in found["nodes"]] == [
        ("a", "FC"),
        ("c", "Softmax"),
    ]
    assert "9" in found["nodes"][1]["reason"] and found["untried"] == 1
    assert inspect(net.binary(), *init)["unsupported"]["untried"] == 4


def test_a_plan_multiplies_by_its_iterations(inspect):
    net = Net(op("MatMul", "x x", "x"))
    plan = [(2, "network", net.fields), (3, "execution_step", [(3, "", "net"), (4, "", 10)])]
    found = inspect(as_binary(plan), "--input", "x:f32[4,4]")
    assert (found["format"], found["operators"]) == ("caffe2-plan", {"MatMul": 1})
    assert found["flops"]["count"] == 10 * 2 * 4**3


def test_gradients_inside_a_net_count(inspect):
    net = Net(
        op("MatMul", "x w", "y"),
        op("Gradient", "y seed w", "w_grad", objectives=1, span=1),
        outputs="y w_grad",
    )
    flags = ["--input=x:f32[2,4]", "--input=w:f32[4,3]", "--input=seed:f32[2,3]"]
    found = inspect(net.binary(), *flags)
    assert found["operators"] == {"MatMul": 1, "Gradient": 1}
    assert found["flops"]["count"] == 2 * (2 * 2 * 4 * 3)


@pytest.mark.parametrize(
    ("flags", "meant"),
    [
        ("--input dta:f32[1,4]", "data"),
        ("--output hiden", "hidden"),
        ("--loss score", "scores"),
        ("--grad-of Scores", "scores"),
        ("--loss scores --wrt hidde", "hidden"),
        ("--loss scores --freeze W", "w"),
    ],
)
def test_a_mistyped_blob_gets_a_suggestion(doppio, init, flags, meant):
    assert f"did you mean '{meant}'?" in doppio.refuses(NET.binary(), *init, *TYPED, *flags.split())


def test_inspecting_with_a_mistyped_blob_is_an_error(doppio, init):
    arguments = [doppio.path_of(NET.binary()), *init, "--output", "hiden"]
    assert "did you mean 'hidden'?" in doppio.call("doppio", "inspect", *arguments, status=1).stderr
