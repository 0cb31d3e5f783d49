"""Compiles a model, and measures what that costs."""

import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from benchmarks.processes import Command, require_success


@dataclass(frozen=True)
class Compilation:
    seconds: float
    peak_bytes: int


def compile_model(programs: Path, model: Path, library: Path, flags: Command = ()) -> Compilation:
    """The PATH is empty, which shows that no C compiler or linker takes part.

    Linux starts a child's peak memory at its parent's, so this process must stay smaller than the
    compiler: it never imports PyTorch or another runtime.
    """
    command = [programs / "doppio", "compile", model, "-o", library, *flags]
    start = time.perf_counter()
    with subprocess.Popen(
        command, env={"PATH": ""}, stderr=subprocess.PIPE, text=True, errors="replace"
    ) as process:
        assert process.stderr
        messages = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    seconds = time.perf_counter() - start
    require_success(command, process.returncode, messages)
    return Compilation(seconds, usage.ru_maxrss * 1024)
