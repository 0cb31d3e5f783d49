"""A case as doppio's programs see it. Each runs in a process of its own."""

import os
import subprocess
from pathlib import Path

import numpy as np

from conftest import BIN, save_arrays
from on_gpu import STAND_INS
from random_graphs.case import Case, Mode
from random_graphs.graph import BF16, Arrays

SECONDS = 120


class Fault(Exception):
    def __init__(self, kind: str, detail: str) -> None:
        super().__init__(f"{kind}: {detail}")
        self.kind = kind


class Subject:
    def __init__(self, case: Case, folder: Path, fence: Path) -> None:
        """`fence` is the library that puts all memory against guard pages."""
        self.case, self.folder, self.fence = case, folder, fence
        self.model, self.library = folder / "model.onnx", folder / "model.so"
        self.model.write_bytes(case.model().SerializeToString())

    def _start(self, program: str, *arguments: object, **variables: object) -> tuple[int, str]:
        """Raises a fault for all that is neither success nor an explained failure."""
        if self.case.mode == Mode.CUDA:
            variables |= {"LD_LIBRARY_PATH": STAND_INS, "DOPPIO_STAND_IN_STATUS": 99}
        try:
            done = subprocess.run(
                [str(BIN / program), *map(str, arguments)],
                env=os.environ | {name: str(value) for name, value in variables.items()},
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                timeout=SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise Fault(f"{program} hangs", f"no end after {SECONDS} s") from None
        output = done.stdout.replace(f"{self.folder}/", "")
        if done.returncode not in (0, 1) or "internal error" in output:
            raise Fault(f"{program} crashes", f"status {done.returncode}\n{output[:2000]}")
        return done.returncode, output

    def _save(self, feed: Arrays) -> Path:
        save_arrays(self.folder / "in.npz", feed)
        return self.folder / "in.npz"

    def run(self, feed: Arrays) -> Arrays:
        results = self.folder / "out.npz"
        status, output = self._start(
            "doppio-run",
            self.library if self.case.mode == Mode.CUDA else self.fence,
            *("--inputs", self._save(feed), "--outputs", results, "--threads", self.case.threads),
            FENCED_LIBRARY=self.library,
            FENCED_SIDE="start" if self.case.seed % 3 == 0 else "end",
        )
        if status:
            raise Fault("the call fails", output)
        with np.load(results) as arrays:
            return {name: x.view(BF16) if x.dtype.kind == "V" else x for name, x in arrays.items()}

    def compile_and_verify(self, feed: Arrays) -> str | None:
        """Gives the report if the library and the evaluator differ, or the refusal if there is no
        library."""
        self.library.unlink(missing_ok=True)
        flags = [*self.case.all_flags(), "--verify-each", "--keep-library", self.library]
        status, output = self._start(
            "doppio", "verify", self.model, *flags, "--inputs", self._save(feed)
        )
        return output if status else None
