"""`core`: the nets and the names that it builds. The expected names are Caffe2's."""

import copy
import pickle

import numpy as np
import pytest
from google.protobuf import text_format

from doppio import core, scope, utils
from doppio.proto import caffe2_pb2


def test_messages_survive_each_encoding():
    net = core.Net("encoded")
    net.If("c", [], then_net=core.Net("then"), shape=[], scale=0.5)
    proto = net.Proto()
    assert caffe2_pb2.NetDef.FromString(proto.SerializeToString()) == proto
    assert text_format.Parse(str(proto), caffe2_pb2.NetDef()) == proto
    assert pickle.loads(pickle.dumps(proto)) == proto
    assert caffe2_pb2.OperatorDef(input=["x"], type="T").SerializeToString() == b'\n\x01x"\x01T'


def test_generated_names():
    # Nets' names are unique in the process, so no other test may use these.
    names = [core.Net("namesake").Name() for _ in range(3)]
    assert names == ["namesake", "namesake_1", "namesake_2"]
    with core.NameScope("s"):
        net = core.Net("named")
        assert [net.Relu("x"), net.Relu("x")] == ["s/named/Relu", "s/named/Relu_2"]
        assert net.Split("x", 2) == ("s/named/Split:0", "s/named/Split:1")
        assert net.Const(1.0) == "s/named/GivenTensorFill:0"
        assert [net.NextScopedBlob("q") for _ in range(2)] == ["s/q", "s/q_auto_0"]
        assert net.NextName() == "named_blob_0"
        assert net.Relu(core.BlobReference("plain"), []) is None
    assert net.external_inputs == ["s/x", "plain"]


def test_a_blob_makes_operators_in_its_net():
    net = core.Net("chained")
    y = net.AddExternalInput("x").Add("b").Relu([], "y")
    assert [list(op.input) for op in net.Proto().op] == [["x", "b"], ["chained/Add"]]
    assert (y + "_w", y.Grad(), core.GetGradientName("y")) == ("y_w", "y_grad", "y_grad")
    assert copy.deepcopy(y).Net().BlobIsDefined("y")
    with pytest.raises(AttributeError, match="belongs to no net"):
        core.BlobReference("x").Relu()


def test_a_mistyped_operator_gets_a_suggestion():
    assert core.IsOperator("Relu") and not core.IsOperator("Rleu")
    with pytest.raises(AttributeError, match=r"no operator 'Rleu'; did you mean .*Relu"):
        core.Net("typo").Rleu("x")


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (True, "i: 1"),
        (np.int8(2), "i: 2"),
        (np.float32(2), "f: 2"),
        (core.DataType.INT64, "i: 10"),
        ("a", 's: "a"'),
        ([], ""),
        ((1, 2.5), "floats: [1, 2.5]"),
        (np.eye(2, dtype=bool), "ints: [1, 0, 0, 1]"),
        (np.array(3.0), "floats: 3"),
        (["a", b"b", core.BlobReference("c")], 'strings: ["a", "b", "c"]'),
        (caffe2_pb2.NetDef(name="n"), 'n { name: "n" }'),
    ],
)
def test_arguments(value, text):
    expected = text_format.Parse(f'name: "k" {text}', caffe2_pb2.Argument())
    assert utils.MakeArgument("k", value) == expected


@pytest.mark.parametrize("value", [[1, "a"], [[1]], 1j])
def test_a_bad_argument_is_named(value):
    with pytest.raises(ValueError, match="'pads'"):
        core.CreateOperator("Conv", "x", "y", pads=value)


@pytest.mark.parametrize("dtype", ["f4", "f8", "f2", "i8", "i1", "u2", "?", "S"])
def test_tensor_messages(dtype):
    array = np.arange(6).reshape(2, 3).astype(dtype)
    back = utils.Caffe2TensorToNumpyArray(utils.NumpyArrayToCaffe2Tensor(array))
    assert back.tolist() == array.tolist()
    assert back.dtype == (object if dtype == "S" else array.dtype)


def test_device_scopes():
    outer = core.DeviceOption(caffe2_pb2.CUDA, 2, random_seed=3, node_name="n")
    with core.DeviceScope(outer):
        assert core.CreateOperator("Relu", "x", "y").device_option == outer
        assert core.CreateOperator("Relu", "x", "y", random_seed=5).device_option.random_seed == 5
        with core.DeviceScope(core.DeviceOption(caffe2_pb2.CPU)):
            assert scope.CurrentDeviceScope() == core.DeviceOption(caffe2_pb2.CPU, node_name="n")
        assert scope.CurrentDeviceScope() == outer
    assert not core.CreateOperator("Relu", "x", "y").HasField("device_option")


def test_changes_to_the_proto_are_seen():
    net = core.Net("edited")
    net.Proto().op.extend([core.CreateOperator("Relu", "x", "y")])
    assert net.BlobIsDefined("y") and net.UsesBlob("x") and not net.BlobIsDefined("x")
    with pytest.raises(ValueError, match="no blob 'z'"):
        net.AddExternalOutput("z")


def test_clones():
    net, branch = core.Net("whole"), core.Net("branch")
    branch.Tanh("c", "d")
    net.Relu("x", "a").Mul("w", "b").Tanh([], "c")
    net.If("go", [], then_net=branch)
    clone = net.Clone("renamed", {"c": "k"}).Proto()
    assert clone.op[2].output == clone.op[3].arg[0].n.op[0].input == ["k"]
    part, outputs = net.ClonePartial("part", {"a": "in"}, ["c"])
    assert [op.type for op in part.Proto().op] == ["Mul", "Tanh"]
    assert (part.external_inputs, outputs) == (["in", "w"], ["part/c"])
    assert core.Net("both").AppendNet(net).AppendNet(part).external_inputs == ["x", "w", "go", "in"]


def test_plans():
    a, b = core.Net("first"), core.Net("second")
    inner = core.execution_step("inner", [a, b], should_stop_blob="stop")
    plan = core.Plan(core.execution_step("outer", [a, inner, []], num_iter=3))
    (step,) = plan.Proto().execution_step
    assert [net.name for net in plan.Proto().network] == ["first", "second"]
    assert [list(sub.network) for sub in step.substep] == [["first"], ["first", "second"]]
    assert step.num_iter == 3 and not step.substep[1].HasField("num_iter")
    assert core.Plan.create_from_proto(plan.Proto()).Steps()[0].Proto() == step
    assert core.ExecutionStep("one", a).Nets() == core.ExecutionStep("list", [a]).Nets() == [a]
    with pytest.raises(ValueError, match="cannot change"):
        inner.SetIter(2)


def test_one_declared_input_comes_without_a_list_unless_scoped():
    net = core.Net("declared")
    assert net.AddExternalInputs("a") == "a" and net.AddExternalInput("b", "c") == ["b", "c"]
    assert net.AddScopedExternalInputs("d") == ["d"]


def test_what_a_net_and_its_blobs_tell():
    net = core.Net("telling")
    with core.NameScope("a"), core.NameScope("b"):
        y = net.Relu("x", "y")
    assert (y.GetNameScope(), y.GetUnscopedName()) == ("a/b/", "y")
    assert net.UsedBlobNames() == {"a/b/x", "a/b/y"}
    net.add_attribute("notes", 1)
    assert (net.get_attributes("notes"), net.get_attributes("others")) == ([1], [])
    net.AddArgument("level", 3)
    assert utils.ArgsToDict(net.Proto().arg) == {"level": 3}


def test_seeds_by_position_by_content_or_for_the_net():
    def seeds(**how):
        net = core.Net("seeded")
        for name in "aab":
            net.UniformFill([], name, shape=[2])
        net.set_rand_seed(7, **how)
        return [each.device_option.random_seed for each in (net.Proto(), *net.Proto().op)]

    assert seeds() == [0, 7, 8, 9]
    assert seeds(sequence_seed=False) == [7, 0, 0, 0]
    _, first, same, other = seeds(sequence_seed=False, seed_on_op_def=True)
    assert first == same != other


def test_a_step_is_set_up_as_by_keywords():
    net, step = core.Net("body"), core.ExecutionStep("outer", num_iter=1)
    inner = core.to_execution_step(net)
    step.AddSubstep(inner)
    step.SetOnlyOnce(True)
    step.SetCreateWorkspace(True)
    step.SetConcurrentSubsteps(True)
    step.SetNumConcurrentInstances(2)
    switches = dict.fromkeys(["only_once", "create_workspace", "concurrent_substeps"], True)
    made = core.execution_step("outer", inner, num_concurrent_instances=2, **switches)
    assert step.Proto() == made.Proto()
    assert step.Substeps() == [inner] and step.get_net(net.Name()) is net
