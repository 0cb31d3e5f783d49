"""The fixture `doppio`, with libraries that run between guard pages. A test file takes it by
importing `fenced_compiler`.

Each run is made twice, with all memory against pages that fault: first at its start, and then at
its end. The results must be the same, though fresh memory holds other rubbish.
"""

import os
from unittest import mock

import numpy as np
import pytest

from conftest import Compiler, Library
from stand_ins import build_application


class FencedLibrary(Library):
    def __init__(self, path, fence):
        super().__init__(path)
        self.fence = Library(fence)

    def run(self, *arguments, **options):
        results = {}
        for side in ["start", "end"]:
            with mock.patch.dict(os.environ, FENCED_LIBRARY=str(self.path), FENCED_SIDE=side):
                results[side] = self.fence.run(*arguments, **options)
        for name, array in results["end"].items():
            np.testing.assert_array_equal(array, results["start"][name], f"{name} holds rubbish")
        return results["end"]


class FencedCompiler(Compiler):
    def __init__(self, folder, fence):
        super().__init__(folder)
        self.fence = fence

    def compile(self, model, *flags):
        return FencedLibrary(super().compile(model, *flags).path, self.fence)


@pytest.fixture(name="doppio")
def fenced_compiler(tmp_path, tmp_path_factory):
    fence = tmp_path_factory.getbasetemp() / "fence.so"
    if not fence.exists():
        build_application(fence, "fence.c", "-shared", "-fPIC")
    return FencedCompiler(tmp_path, fence)
