"""Runs the contenders in turn.

Each turn is a process that has ended before the next starts, so no contender's spinning threads
can take time from another.
"""

import json
import statistics
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.agreement import Arrays, load_arrays
from benchmarks.processes import Command, run


@dataclass(frozen=True)
class Contender:
    """A command that takes doppio-run's flags --threads, --outputs and --json."""

    name: str
    command: Command

    def results(self, threads: int) -> Arrays:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "results.npz"
            run([*self.command, "--threads", str(threads), "--outputs", path])
            return load_arrays(path)

    def median_ms(self, threads: int) -> float:
        report = json.loads(run([*self.command, "--threads", str(threads), "--json"]))
        return float(report["median_ms"])


@dataclass(frozen=True)
class Contest:
    """The median time of a call in each round, in milliseconds."""

    threads: int
    doppio: list[float]
    peers: dict[str, list[float]]

    @property
    def fastest_peer(self) -> list[float]:
        return min(self.peers.values(), key=statistics.median)

    @property
    def speed(self) -> float:
        """Above 1 where doppio is faster than every peer."""
        return statistics.median(self.fastest_peer) / statistics.median(self.doppio)

    @property
    def speed_by_round(self) -> list[float]:
        return [theirs / ours for theirs, ours in zip(self.fastest_peer, self.doppio, strict=True)]


def hold_contest(
    doppio: Contender, peers: Sequence[Contender], threads: int, rounds: int
) -> Contest:
    order = [doppio, *peers]
    times: dict[str, list[float]] = {contender.name: [] for contender in order}
    for _ in range(rounds):
        for contender in order:
            times[contender.name].append(contender.median_ms(threads))
        # A machine that drifts faster or slower then favours nobody.
        order.reverse()
    return Contest(threads, times.pop(doppio.name), times)
