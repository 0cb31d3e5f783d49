"""Calls that are ended from another thread, from a callback, and by Ctrl-C in doppio-run."""

import itertools
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pytest
import safetensors.numpy

from c_interface import Failure, Instance, Model, Observer, ShouldCancel, fails
from conftest import BIN, Compiler, save_arrays
from long_loops import ENDLESS, LOOPS, SHORT

CANCELLED = "CANCELLED: the call was cancelled"


@pytest.fixture(scope="module")
def library(tmp_path_factory: pytest.TempPathFactory) -> Any:
    return Compiler(tmp_path_factory.mktemp("cancellation")).compile(LOOPS).path


def assert_has_made(instance: Instance, calls: int) -> None:
    assert (instance.state()[b"calls"] == calls).all()
    assert instance.run("run", *SHORT.values()) == 13


@pytest.mark.parametrize("loop", ENDLESS)
def test_another_thread_cancels(library: Path, loop: str) -> None:
    instance = Model(library).instance()
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(instance.run, "run", *ENDLESS[loop].values())
        time.sleep(0.02)
        while not instance.cancel():
            time.sleep(0.001)
        with fails(CANCELLED):
            call.result()
    assert_has_made(instance, 0)


def test_a_request_between_calls_does_nothing(library: Path) -> None:
    instance = Model(library).instance()
    with fails("NOT_FOUND: no call is running"):
        instance.call("cancel")
    assert_has_made(instance, 0)


def test_a_request_at_any_step_ends_that_call_or_none(library: Path) -> None:
    def is_cancelled(at: int) -> bool:
        steps, reached = itertools.count(), []
        observer = Observer(lambda *_: next(steps) == at and reached.append(instance.cancel()))
        instance = Model(library).instance(observer=observer)
        try:
            instance.run("run", *SHORT.values())
            cancelled = False
        except Failure as failure:
            assert str(failure) == CANCELLED
            cancelled = True
        assert reached == [True]
        assert_has_made(instance, not cancelled)
        return cancelled

    # The first request that comes too late is one in the last turn.
    assert next(at for at in itertools.count() if not is_cancelled(at)) >= 13


def test_the_application_is_asked_while_a_call_lasts(library: Path) -> None:
    contexts = []

    @ShouldCancel
    def at_the_second_time(context: int) -> bool:
        contexts.append(context)
        return len(contexts) == 2

    instance = Model(library).instance(should_cancel=at_the_second_time, should_cancel_context=7)
    with fails(CANCELLED):
        instance.run("run", *ENDLESS["nested"].values())
    assert contexts == [7, 7]
    assert_has_made(instance, 0)


def catches_ctrl_c(process: subprocess.Popen[bytes]) -> bool:
    status = Path(f"/proc/{process.pid}/status").read_text()
    return bool(int(status.split("SigCgt:")[1].split()[0], 16) >> (signal.SIGINT - 1) & 1)


def test_ctrl_c_saves_the_state_from_before_an_endless_call(library: Path, tmp_path: Path) -> None:
    save_arrays(tmp_path / "in.npz", ENDLESS["nested"])
    flags = ["--inputs", "in.npz", "--outputs", "out.npz", "--save", "state"]
    with subprocess.Popen([BIN / "doppio-run", library, *flags], cwd=tmp_path) as process:
        try:
            while process.poll() is None and not catches_ctrl_c(process):
                time.sleep(0.01)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == -signal.SIGINT
        finally:
            process.kill()
    assert not safetensors.numpy.load_file(tmp_path / "state")["calls"].any()
    assert not (tmp_path / "out.npz").exists()
