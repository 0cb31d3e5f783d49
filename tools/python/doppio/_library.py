"""A loaded library and its header, which outlive their files."""

import os
from pathlib import Path
from typing import TypeAlias

from doppio import _native

StrPath: TypeAlias = str | os.PathLike[str]


class Library:
    def __init__(self, path: Path) -> None:
        self.native = _native.Library(os.fsencode(path.resolve()))
        try:
            self._header: bytes | None = path.with_suffix(".h").read_bytes()
        except OSError:
            self._header = None

    def save(self, path: Path) -> None:
        if path.suffix == ".h":
            raise ValueError(f"{path} is the header's name; end the library's in .so")
        self.native.save(os.fsencode(path), os.fsencode(path.with_suffix(".h")), self._header)
