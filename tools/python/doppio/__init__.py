"""doppio compiles neural nets ahead of time. This package compiles, loads and calls them.

Its submodules, which build nets, are imported at their first use.
"""

import importlib
import importlib.util
from types import ModuleType
from typing import TYPE_CHECKING

from doppio import _programs

__path__.append(str(_programs.FOLDER))  # It holds the extension.

from doppio import _native  # noqa: E402
from doppio._compiler import compile  # noqa: E402
from doppio._errors import (  # noqa: E402
    CancelledError,
    CompileError,
    CompileWarning,
    Error,
    RunError,
)
from doppio._model import Entry, Model, TensorInfo, load  # noqa: E402
from doppio._pickled_builders import allow_pickled_builders  # noqa: E402

__version__ = _native.version

__all__ = [
    "CancelledError",
    "CompileError",
    "CompileWarning",
    "Entry",
    "Error",
    "Model",
    "RunError",
    "TensorInfo",
    "allow_pickled_builders",
    "compile",
    "load",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> ModuleType:
        if name.isidentifier() and name[0] != "_" and importlib.util.find_spec(f"doppio.{name}"):
            return importlib.import_module(f"doppio.{name}")
        raise AttributeError(f"module 'doppio' has no attribute {name!r}")
