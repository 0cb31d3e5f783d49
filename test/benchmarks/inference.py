"""One forward call of an exported net, beside ONNX Runtime."""

from dataclasses import dataclass

from benchmarks.agreement import load_arrays, require_agreement
from benchmarks.benchmark import Prepared, Settings
from benchmarks.compilation import compile_model
from benchmarks.contest import Contender
from benchmarks.export_cache import cached_export
from benchmarks.processes import python_module


@dataclass(frozen=True)
class Inference:
    """The net is the function `name` in models/`family`.py."""

    family: str
    name: str

    def prepare(self, settings: Settings) -> Prepared:
        export = cached_export(self.family, self.name, settings.cache)
        library = export.folder / f"{self.name}.so"
        compilation = compile_model(settings.programs, export.model, library)

        doppio = settings.doppio_run("doppio", library, export.inputs)
        onnx_runtime = python_module("benchmarks.peers.onnx_runtime")
        peers = [
            Contender("ONNX Runtime", [*onnx_runtime, export.model, "--inputs", export.inputs])
        ]

        references = {"PyTorch": load_arrays(export.pytorch_results)}
        references |= {peer.name: peer.results(threads=1) for peer in peers}
        results = [doppio.results(threads) for threads in settings.threads]
        errors = {
            name: max(require_agreement(got, want, name) for got in results)
            for name, want in references.items()
        }
        return Prepared(export.weights_note.read_text(), compilation, errors, doppio, peers)


BENCHMARKS = [
    *(Inference("vision", name) for name in ("resnet18", "resnet50", "mobilenetv2")),
    Inference("recurrent", "lstm2"),
]
