"""Fixtures: `release`, each folder of stored/; and `library`, its own or today's of that net."""

import json
import platform
from dataclasses import dataclass
from pathlib import Path

import pytest

import doppio
from store import STORED
from tiny_net import ADAM, FLAGS, MODEL


@dataclass
class Release:
    folder: Path

    @property
    def checkpoint(self):
        return self.folder / "checkpoint.safetensors"

    def expected(self, name):
        return json.loads((self.folder / "expected.json").read_text())[name]


@pytest.fixture(name="release", params=sorted(STORED.iterdir()), ids=lambda folder: folder.name)
def each_release(request):
    return Release(request.param)


@pytest.fixture(name="library", params=["stored", "today's"])
def each_library(request, release, tmp_path):
    if request.param == "stored":
        if platform.machine() != "x86_64":
            pytest.skip("the stored libraries are for x86-64")
        return release.folder / "library.so"
    doppio.compile(MODEL, flags=[*FLAGS, *ADAM]).save(tmp_path / "library.so")
    return tmp_path / "library.so"
