"""The program `export FAMILY NAME FOLDER`: writes a net as ONNX, with inputs and their results."""

import importlib
import sys
from pathlib import Path

import numpy as np
import torch

from benchmarks.agreement import TOLERANCE, Arrays, relative_error
from benchmarks.export_cache import Export
from benchmarks.models.model import Model


def evaluate(model: Model, inputs: dict[str, torch.Tensor]) -> Arrays:
    with torch.no_grad():
        returned = model.net(*inputs.values())
    values = returned if isinstance(returned, tuple) else (returned,)
    return {name: value.numpy() for name, value in zip(model.results, values, strict=True)}


def write_export(model: Model, export: Export) -> None:
    model.net.eval()
    inputs = model.draw_inputs()
    results = evaluate(model, inputs)
    if not relative_error(evaluate(model, model.draw_inputs()), results) > 50 * TOLERANCE:
        sys.exit("the results hardly depend on the inputs, so a check of them would prove nothing")

    torch.onnx.export(
        model.net,
        tuple(inputs.values()),
        export.model,
        input_names=list(inputs),
        output_names=model.results,
        external_data=False,
        verbose=False,
    )
    np.savez(export.inputs, allow_pickle=False, **inputs)
    np.savez(export.pytorch_results, allow_pickle=False, **results)
    export.weights_note.write_text(model.weights)


def main() -> None:
    family, name, folder = sys.argv[1:]
    torch.manual_seed(0)
    make_model = getattr(importlib.import_module(f"benchmarks.models.{family}"), name)
    write_export(make_model(), Export(Path(folder)))


if __name__ == "__main__":
    main()
