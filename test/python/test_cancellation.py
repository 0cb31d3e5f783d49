"""Endless calls, ended by `cancel` and by Ctrl-C."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import doppio
from conftest import Compiler
from long_loops import ENDLESS, LOOPS, SHORT
from small_onnx import output_of, start_script


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return Compiler(tmp_path_factory.mktemp("cancellation")).compile(LOOPS).path


def test_another_thread_cancels(library):
    model = doppio.load(library)
    assert not model.cancel()
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(model.run, ENDLESS["nested"])
        while not model.cancel():
            time.sleep(0.001)
        with pytest.raises(doppio.CancelledError):
            call.result()
    assert model(**SHORT) == 13
    assert (model.state["calls"] == 1).all()


def test_ctrl_c_interrupts_a_call(library):
    """A notebook sets the handler anew for each cell."""
    script = """
        import os, signal, sys, threading, doppio
        from long_loops import ENDLESS, SHORT
        model = doppio.load(sys.argv[1])
        for _ in range(2):
            signal.signal(signal.SIGINT, signal.default_int_handler)
            try:
                threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
                model.run(ENDLESS["nested"])
            except KeyboardInterrupt:
                print(model(**SHORT), model.state["calls"][0])
    """
    assert output_of(start_script(script, library)) == "13.0 1\n13.0 2\n"


def test_a_programs_own_handler_can_use_the_model(library):
    script = """
        import contextlib, os, signal, sys, threading, time, doppio
        from long_loops import ENDLESS
        model = doppio.load(sys.argv[1])
        signal.signal(signal.SIGINT, lambda *_: print(model.state["calls"][0]))
        def interrupt_and_cancel():
            time.sleep(0.1)
            os.kill(os.getpid(), signal.SIGINT)
            time.sleep(0.3)
            while not model.cancel():
                time.sleep(0.01)
        threading.Thread(target=interrupt_and_cancel).start()
        with contextlib.suppress(doppio.CancelledError):
            model.run(ENDLESS["nested"])
    """
    assert output_of(start_script(script, library)) == "0\n"
