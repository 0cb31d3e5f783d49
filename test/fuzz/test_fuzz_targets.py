"""The fuzz targets read their seeds, here without libFuzzer and the sanitizers."""

import collections
import re
import sys

import pytest

from conftest import BUILD, execute
from fuzz.seeds import TARGETS, bare_operators, file_name


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    """For each target, what it says of each seed. A finding fails the program."""
    folder = tmp_path_factory.mktemp("seeds")
    execute(sys.executable, "-m", "fuzz.seeds", folder)

    def replay(target):
        names = [path.name for path in (folder / target).iterdir()]
        program = BUILD / f"test/fuzz/fuzz-{target}"
        report = execute(program, *names, cwd=folder / target, errors="replace")
        return dict(re.findall(r"^(\w{40}): (.*)", report, re.MULTILINE))

    return {target: replay(target) for target in TARGETS}


@pytest.mark.parametrize(
    ("target", "least"),
    [("onnx", 400), ("caffe2", 400), ("npz", 15), ("checkpoint", 8), ("types", 10)],
)
def test_seeds_are_accepted(outcomes, target, least):
    assert list(outcomes[target].values()).count("accepted") >= least


def test_the_seeds_reach_every_operator(outcomes):
    reached = collections.defaultdict(bool)
    for name, (target, content) in bare_operators():
        outcome = outcomes[target][file_name(content)]
        is_tried = f"({name.rpartition('.')[2]}): " in outcome and "): it takes " not in outcome
        is_made = "holds no tensor" in outcome or "is a sequence" in outcome
        reached[target, name] |= outcome == "accepted" or is_tried or is_made
    assert len(reached) > 700
    missed = [operator for operator, is_reached in reached.items() if not is_reached]
    # Without a subnet these write nothing, and are dropped. The tests' models hold them.
    assert missed == [("caffe2", "If"), ("caffe2", "While")]
