"""Runs the contenders in turn.

Each turn is a process that has ended before the next starts, so no contender's spinning threads
can take time from another.
"""

import json
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from benchmarks.agreement import Arrays, load_arrays
from benchmarks.processes import Command, run
from benchmarks.tables import Row


@dataclass(frozen=True)
class Turn:
    median_ms: float
    arena_bytes: int | None


@dataclass(frozen=True)
class Contender:
    """A command that takes doppio-run's flags --threads, --repeat, --outputs and --json."""

    name: str
    command: Command
    runner: Callable[[Command], str] = run

    def results(self, threads: int, calls: int = 1) -> Arrays:
        """Those of the last call."""
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "results.npz"
            flags = ("--threads", str(threads), "--repeat", str(calls), "--outputs", path)
            self.runner([*self.command, *flags])
            return load_arrays(path)

    def take_turn(self, threads: int) -> Turn:
        report = json.loads(self.runner([*self.command, "--threads", str(threads), "--json"]))
        return Turn(report["median_ms"], report.get("arena_bytes"))


@dataclass(frozen=True)
class Contest:
    threads: int
    times: dict[str, list[float]]
    """Each contender's median time of a call in each round, in milliseconds. doppio is first."""
    arena_bytes: dict[str, int]


def hold_contest(contenders: Sequence[Contender], threads: int, rounds: int) -> Contest:
    order = list(contenders)
    contest = Contest(threads, {contender.name: [] for contender in order}, {})
    for _ in range(rounds):
        for contender in order:
            turn = contender.take_turn(threads)
            contest.times[contender.name].append(turn.median_ms)
            if turn.arena_bytes is not None:
                contest.arena_bytes[contender.name] = turn.arena_bytes
        # A machine that drifts faster or slower then favours nobody.
        order.reverse()
    return contest


def speed_rows(contest: Contest) -> list[Row]:
    """The speed is above 1 where doppio is faster than every peer."""
    doppio, *peers = contest.times.values()
    fastest = min(peers, key=median)
    by_round = [theirs / ours for theirs, ours in zip(fastest, doppio, strict=True)]
    return [
        {
            **{f"{name}, ms": f"{median(times):.2f}" for name, times in contest.times.items()},
            "speed": f"{median(fastest) / median(doppio):.2f}×",
            "range over rounds": f"{min(by_round):.2f}–{max(by_round):.2f}",
        }
    ]
