"""Tries seeds, each in a process of its own, since ONNX Runtime can crash too."""

import contextlib
import faulthandler
import gc
import itertools
import multiprocessing
import shlex
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from pathlib import Path

import onnx

from on_gpu import STAND_INS
from random_graphs.case import Case, Mode, generate
from random_graphs.checks import check
from random_graphs.oracle import Oracle, Unanswered
from random_graphs.shrink import shrink
from random_graphs.subject import Fault, Subject
from stand_ins import build_application

FORK = multiprocessing.get_context("fork")


@dataclass
class Outcome:
    seed: int
    compared: set[str] = field(default_factory=set)
    fault: str | None = None


@dataclass
class _Child:
    seed: int
    asks_oracle: bool
    process: BaseProcess
    pipe: Connection
    # The last that it has sent.
    outcome: Outcome | None = None


@dataclass
class Trials:
    scratch: Path
    # A failing case is shrunk, and left in a folder below this one.
    findings: Path | None = None

    def __post_init__(self) -> None:
        self.fence = self.scratch / "fence.so"
        build_application(self.fence, "fence.c", "-shared", "-fPIC")
        # The first nets fill caches, which the processes inherit.
        for seed in range(30):
            with contextlib.suppress(Unanswered):
                Oracle(generate(seed))

    def fault_of(self, case: Case, folder: Path) -> Fault | None:
        try:
            check(Subject(case, folder, self.fence))
        except Fault as fault:
            return fault
        return None

    def _keep(self, case: Case, kind: str, folder: Path) -> str:
        def fails(candidate: Case) -> bool:
            fault = self.fault_of(candidate, folder)
            return fault is not None and fault.kind == kind

        folder.mkdir(parents=True, exist_ok=True)
        case = shrink(case, fails)
        fault, model = self.fault_of(case, folder), case.model()
        for tensor in model.graph.initializer:
            if tensor.ByteSize() > 200:
                tensor.ClearField("raw_data")
        sizes = [{name: x.shape for name, x in feed.items()} for feed in case.feeds.values()]
        settings = f"flags: {shlex.join(case.all_flags())}\nthreads: {case.threads}\ncalls: {sizes}"
        (folder / "report.txt").write_text(f"{fault}\n{settings}\n{onnx.printer.to_text(model)}\n")
        return f"{fault}\n  {folder}/report.txt"

    def _try(self, seed: int, asks_oracle: bool, pipe: Connection) -> None:
        # A collection would touch, and so copy, all that the process has inherited.
        gc.freeze()
        # pytest would print the stack of a crash that is the oracle's own.
        faulthandler.disable()
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            try:
                case = generate(seed)
                if case.mode == Mode.CUDA and not (STAND_INS / "libcuda.so.1").exists():
                    case = replace(case, mode=Mode.INFERENCE, flags=())
                subject = Subject(case, Path(folder), self.fence)
                pipe.send(Outcome(seed, check(subject, asks_oracle)))
            except Fault as fault:
                pipe.send(Outcome(seed, fault=str(fault)))
                if self.findings:
                    report = self._keep(case, fault.kind, self.findings / str(seed))
                    pipe.send(Outcome(seed, fault=report))

    def _start(self, seed: int, asks_oracle: bool) -> _Child:
        ours, theirs = FORK.Pipe(duplex=False)
        process = FORK.Process(target=self._try, args=(seed, asks_oracle, theirs))
        process.start()
        theirs.close()
        return _Child(seed, asks_oracle, process, ours)

    def run(self, seeds: Iterable[int], jobs: int) -> Iterator[Outcome]:
        waiting = iter(seeds)
        children: list[_Child] = []
        while True:
            more = itertools.islice(waiting, jobs - len(children))
            children += [self._start(seed, asks_oracle=True) for seed in more]
            if not children:
                return
            ready = wait([child.pipe for child in children])
            child = next(child for child in children if child.pipe in ready)
            with contextlib.suppress(EOFError):
                child.outcome = child.pipe.recv()
                continue
            children.remove(child)
            child.process.join()
            status = child.process.exitcode or 0
            if child.outcome:
                yield child.outcome
            elif status < 0 and child.asks_oracle:
                children.append(self._start(child.seed, asks_oracle=False))
            else:
                yield Outcome(child.seed, fault=f"the check itself ends with status {status}")
