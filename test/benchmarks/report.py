"""Writes the outcome as Markdown."""

import os
import platform
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from statistics import median

from benchmarks.benchmark import Prepared
from benchmarks.contest import Contest
from benchmarks.processes import run

PACKAGES = {"ONNX Runtime": "onnxruntime", "PyTorch": "torch"}


@dataclass(frozen=True)
class Outcome:
    name: str
    prepared: Prepared
    contests: Sequence[Contest]


def table(rows: Sequence[dict[str, str]]) -> str:
    """Each row maps headings to cells. Rows may differ in their headings, as their peers do."""
    headings = list(dict.fromkeys(heading for row in rows for heading in row))
    cells = [headings, *([row.get(heading, "") for heading in headings] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])

    def line(row: Iterable[str]) -> str:
        return "| " + " | ".join(map(str.ljust, row, widths)) + " |"

    return "\n".join(map(line, cells))


def speed_row(name: str, contest: Contest) -> dict[str, str]:
    return {
        "model": name,
        "threads": str(contest.threads),
        "doppio, ms": f"{median(contest.doppio):.2f}",
        **{f"{peer}, ms": f"{median(times):.2f}" for peer, times in contest.peers.items()},
        "speed": f"{contest.speed:.2f}×",
        "range over rounds": f"{min(contest.speed_by_round):.2f}–{max(contest.speed_by_round):.2f}",
    }


def compilation_row(name: str, prepared: Prepared) -> dict[str, str]:
    return {
        "model": name,
        "weights": prepared.weights,
        "compile, s": f"{prepared.compilation.seconds:.1f}",
        "peak, MB": f"{prepared.compilation.peak_bytes / 1e6:.0f}",
        **{f"error to {peer}": f"{error:.1e}" for peer, error in prepared.errors.items()},
    }


def describe_cpu() -> str:
    text = Path("/proc/cpuinfo").read_text()
    name = re.search(r"^model name\s*: (.*)", text, re.MULTILINE)
    features = [flag for flag in ("avx2", "avx512f", "asimd", "sve") if flag in text.split()]
    details = ", ".join([f"{len(os.sched_getaffinity(0))} CPUs", *features])
    return f"{name[1] if name else platform.machine()} ({details})"


def describe_versions(programs: Path) -> str:
    doppio = run([programs / "doppio", "--version"]).splitlines()[0]
    return ", ".join([doppio, *(f"{name} {version(key)}" for name, key in PACKAGES.items())])


def format_report(outcomes: Sequence[Outcome], programs: Path, rounds: int) -> str:
    parts = [f"{describe_cpu()}; {describe_versions(programs)}; rounds: {rounds}."]
    if rounds:
        parts.append(
            table([speed_row(o.name, contest) for o in outcomes for contest in o.contests])
        )
    parts.append(table([compilation_row(o.name, o.prepared) for o in outcomes]))
    return "\n\n".join(parts)
