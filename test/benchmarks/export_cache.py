"""Keeps exported models, and exports one again when its recipe changes."""

import hashlib
import shutil
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from benchmarks.processes import python_module, run

PACKAGE = Path(__file__).parent


@dataclass(frozen=True)
class Export:
    folder: Path

    @property
    def model(self) -> Path:
        return self.folder / "model.onnx"

    @property
    def inputs(self) -> Path:
        return self.folder / "inputs.npz"

    @property
    def pytorch_results(self) -> Path:
        return self.folder / "pytorch.npz"

    @property
    def pytorch_net(self) -> Path:
        return self.folder / "pytorch.pt"

    @property
    def weights_note(self) -> Path:
        return self.folder / "weights.txt"


def cached_export(family: str, name: str, cache: Path) -> Export:
    """The export of the function `name` in models/`family`.py."""
    recipe = hashlib.sha256(version("torch").encode())
    for source in (PACKAGE / "export.py", *sorted((PACKAGE / "models").glob("*.py"))):
        recipe.update(source.read_bytes())

    export = Export(cache / name)
    # Written last, so that an interrupted export does not count.
    stamp = export.folder / "recipe.txt"
    if not stamp.exists() or stamp.read_text() != recipe.hexdigest():
        shutil.rmtree(export.folder, ignore_errors=True)
        export.folder.mkdir(parents=True)
        run([*python_module("benchmarks.export"), family, name, export.folder])
        stamp.write_text(recipe.hexdigest())
    return export
