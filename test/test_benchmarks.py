"""The benchmark's own logic: what it accepts as agreement, and how it takes turns."""

import numpy as np
import pytest

from benchmarks.agreement import require_agreement
from benchmarks.contest import Contender, hold_contest, speed_rows
from benchmarks.failure import BenchmarkError

WANT = {"y": np.float32([100, 0])}


def test_errors_are_relative_to_the_largest_value():
    assert require_agreement({"y": np.float32([100, 0.05])}, WANT, "peer") == pytest.approx(5e-4)


@pytest.mark.parametrize(
    "got", [{"y": [100, 0.2]}, {"y": [100, np.nan]}, {"y": [[100, 0]]}, {"z": [100, 0]}]
)
def test_wrong_results_fail(got):
    with pytest.raises(BenchmarkError):
        require_agreement({name: np.float32(value) for name, value in got.items()}, WANT, "peer")


def test_rounds_alternate_and_the_fastest_peer_counts(tmp_path):
    log = tmp_path / "log"

    def contender(name, ms):
        script = f"""printf {name} >>"$0"; echo '{{"median_ms": {ms}}}'"""
        return Contender(name, ["sh", "-c", script, log])

    contest = hold_contest([contender("d", 2), contender("a", 8), contender("b", 3)], 1, rounds=2)
    assert log.read_text() == "dabbad"
    assert speed_rows(contest)[0]["speed"] == "1.50×"
