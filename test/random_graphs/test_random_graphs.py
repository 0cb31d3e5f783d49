"""A short run of scripts/check-random, and that its checks and its shrinking notice a fault."""

import collections
from dataclasses import replace

import pytest

from on_gpu import STAND_INS
from random_graphs.case import Mode, generate
from random_graphs.checks import check
from random_graphs.shrink import shrink
from random_graphs.subject import Fault, Subject
from random_graphs.trial import Trials

HAS_CUDA = (STAND_INS / "libcuda.so.1").exists()


@pytest.fixture(scope="module")
def trials(tmp_path_factory):
    return Trials(tmp_path_factory.mktemp("random"))


def test_random_nets(trials):
    outcomes = list(trials.run(range(200), jobs=1))
    assert [(each.seed, each.fault) for each in outcomes if each.fault] == []
    compared = collections.Counter(what for each in outcomes for what in each.compared)
    assert min(compared["ONNX Runtime"], compared["the evaluator"]) > 180
    assert compared["finite differences"] > 15
    assert compared["the CUDA stand-ins"] > 15 or not HAS_CUDA


def first_case(mode, operator, nodes=1):
    for case in map(generate, range(10_000)):
        operators = [node.operator for node in case.graph.nodes]
        if case.mode == mode and operator in operators and len(operators) >= nodes:
            return case
    raise AssertionError(f"no net has {operator}")


class WithCosine(Subject):
    """Compiles each sine of the main graph as a cosine."""

    def __init__(self, case, folder, fence):
        super().__init__(case, folder, fence)
        nodes = [replace(n, operator="Cos") if n.operator == "Sin" else n for n in case.graph.nodes]
        wrong = replace(case, graph=replace(case.graph, nodes=tuple(nodes)))
        self.model.write_bytes(wrong.model().SerializeToString())


def test_a_wrong_result_is_found_and_shrunk(trials, tmp_path):
    def fails(case):
        try:
            check(WithCosine(case, tmp_path, trials.fence))
        except Fault as fault:
            return fault.kind == "ONNX Runtime differs"
        return False

    case = first_case(Mode.INFERENCE, "Sin", nodes=8)
    assert fails(case)
    small = shrink(case, fails)
    assert [node.operator for node in small.graph.nodes] == ["Sin"]
    assert len(small.feeds) == 1


class WithSteeperGradients(Subject):
    def run(self, feed):
        results = super().run(feed)
        return {name: x * 1.001 if name.endswith("_grad") else x for name, x in results.items()}


def test_a_wrong_gradient_is_found(trials, tmp_path):
    subject = WithSteeperGradients(first_case(Mode.DIFFERENCES, "Conv"), tmp_path, trials.fence)
    with pytest.raises(Fault, match="finite differences differ"):
        check(subject)
