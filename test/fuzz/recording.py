"""Takes the models from the importers' tests, without compiling them."""

import contextlib
import io
from pathlib import Path
from typing import Any, NoReturn

import pytest

from fuzz.cases import ROOT

FOLDERS = ["test/e2e/onnx", "test/e2e/caffe2", "test/frontend"]


class _Recorder:
    """A plugin that ends each test where it would first call a program."""

    def __init__(self) -> None:
        self.models: list[tuple[Path, list[str]]] = []

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        items[:] = [item for item in items if "doppio" in item.fixturenames]

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_call(self, item: Any) -> None:
        compiler = item.funcargs["doppio"]

        def record(model: object, output: object, flags: list[object], **_: object) -> NoReturn:
            self.models.append((compiler.path_of(model), list(map(str, flags))))
            pytest.skip()

        compiler._compile = record
        compiler.call = lambda *_, **__: pytest.skip()


def record_models(folder: Path) -> list[tuple[Path, list[str]]]:
    """The file and the flags of each model. The tests write their files into `folder`."""
    recorder = _Recorder()
    arguments = [*(str(ROOT / name) for name in FOLDERS), f"--basetemp={folder}", "--tb=no"]
    with contextlib.redirect_stdout(io.StringIO()) as report:
        pytest.main([*arguments, "--assert=plain", "-p", "no:cacheprovider"], [recorder])
    if not recorder.models:
        raise RuntimeError(f"the tests gave no models:\n{report.getvalue()}")
    return recorder.models
