"""What each kind of benchmark provides."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from benchmarks.compilation import Compilation
from benchmarks.contest import Contender


@dataclass(frozen=True)
class Settings:
    programs: Path
    cache: Path
    threads: Sequence[int]


@dataclass(frozen=True)
class Prepared:
    """A model that is compiled and checked, and ready to be timed."""

    weights: str
    compilation: Compilation
    errors: dict[str, float]
    """doppio's relative error against each reference."""
    doppio: Contender
    peers: Sequence[Contender]


class Benchmark(Protocol):
    @property
    def name(self) -> str: ...

    def prepare(self, settings: Settings) -> Prepared:
        """Raises BenchmarkError if the results are wrong at any of the thread counts."""
