"""What a training step costs on a long sequence, in time and memory, with checkpoints or not."""

from dataclasses import dataclass
from statistics import median

import numpy as np

from benchmarks.agreement import load_arrays
from benchmarks.benchmark import Prepared, Settings
from benchmarks.compilation import compile_model
from benchmarks.contest import Contest
from benchmarks.export_cache import cached_export
from benchmarks.tables import Row
from benchmarks.training import TRAINING_FLAGS, pytorch_step, require_same_training

SHORT, LONG = 1_000, 10_000
SAVINGS = ("all", "checkpoints")


def variant(saving: str, steps: int) -> str:
    return f"--save {saving} at T = {steps:,}"


def cost_rows(contest: Contest) -> list[Row]:
    """The ratios are to the library that saves everything."""

    def ms(saving: str, steps: int) -> float:
        return median(contest.times[variant(saving, steps)])

    def arena(saving: str) -> int:
        return contest.arena_bytes[variant(saving, LONG)]

    return [
        {
            "`--save`": saving,
            f"T = {SHORT:,}, ms": f"{ms(saving, SHORT):.1f}",
            f"T = {LONG:,}, ms": f"{ms(saving, LONG):.1f}",
            "growth": f"{ms(saving, LONG) / ms(saving, SHORT):.1f}×",
            "arena, bytes": f"{arena(saving):,}",
            "arena cut": f"{arena('all') / arena(saving):.1f}×",
            "time taken": f"{ms(saving, LONG) / ms('all', LONG):.2f}×",
        }
        for saving in SAVINGS
    ]


@dataclass(frozen=True)
class LongSequence:
    """The net is the function `name` in models/recurrent.py. One library serves both lengths."""

    name: str

    def prepare(self, settings: Settings) -> Prepared:
        export = cached_export("recurrent", self.name, settings.cache)
        inputs = {SHORT: export.folder / "short.npz", LONG: export.inputs}
        start = {name: array[:SHORT] for name, array in load_arrays(export.inputs).items()}
        np.savez(inputs[SHORT], allow_pickle=False, **start)

        libraries = {saving: export.folder / f"{self.name}_{saving}.so" for saving in SAVINGS}
        compilations = [
            compile_model(settings.programs, export.model, path, (*TRAINING_FLAGS, "--save", how))
            for how, path in libraries.items()
        ]
        long, short = (
            [settings.doppio_run(variant(s, steps), libraries[s], inputs[steps]) for s in SAVINGS]
            for steps in (LONG, SHORT)
        )
        # These calls take seconds each, so the length and the threads are checked one at a time.
        checks = [
            require_same_training(short, pytorch_step(export, inputs[SHORT]), settings.threads),
            require_same_training(
                long, pytorch_step(export, inputs[LONG]), [max(settings.threads)]
            ),
        ]
        errors = {name: max(check[name] for check in checks) for name in checks[0]}
        slowest = max(compilations, key=lambda compilation: compilation.seconds)
        first, *others = *long, *short
        return Prepared(export.weights_note.read_text(), slowest, errors, first, others, cost_rows)


BENCHMARKS = [LongSequence("lstm_long")]
