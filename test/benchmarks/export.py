"""The program `export FAMILY NAME FOLDER`: writes a net as ONNX, with what it takes to check it."""

import importlib
import sys
from pathlib import Path

import numpy as np
import torch

from benchmarks.agreement import TOLERANCE, Arrays, relative_error
from benchmarks.export_cache import Export
from benchmarks.models.model import Model, Trainee


def evaluate(model: Model, inputs: dict[str, torch.Tensor]) -> Arrays:
    with torch.no_grad():
        returned = model.net(*inputs.values())
    values = returned if isinstance(returned, tuple) else (returned,)
    return {name: value.numpy() for name, value in zip(model.results, values, strict=True)}


def export_for_inference(model: Model, export: Export) -> None:
    model.net.eval()
    inputs = model.draw_inputs()
    results = evaluate(model, inputs)
    if not relative_error(evaluate(model, model.draw_inputs()), results) > 50 * TOLERANCE:
        sys.exit("the results hardly depend on the inputs, so a check of them would prove nothing")

    torch.save(model.net, export.pytorch_net)
    if model.write_onnx:
        model.write_onnx(export.model)
    else:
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


def export_for_training(trainee: Trainee, export: Export) -> None:
    """These options keep batch norm's training mode, and each weight as PyTorch trains it."""
    torch.save(trainee.net.train(), export.pytorch_net)
    torch.onnx.export(
        trainee.net,
        (trainee.x,),
        export.model,
        input_names=["x"],
        output_names=["logits"],
        dynamic_axes={"x": trainee.run_time_sizes, "logits": trainee.run_time_sizes},
        dynamo=False,
        do_constant_folding=False,
        training=torch.onnx.TrainingMode.TRAINING,
    )
    np.savez(export.inputs, allow_pickle=False, x=trainee.x, labels=trainee.labels)
    export.weights_note.write_text("random")


def export_model(model: Model | Trainee, export: Export) -> None:
    if isinstance(model, Trainee):
        export_for_training(model, export)
    else:
        export_for_inference(model, export)


def main() -> None:
    family, name, folder = sys.argv[1:]
    torch.manual_seed(0)
    make = getattr(importlib.import_module(f"benchmarks.models.{family}"), name)
    export_model(make(), Export(Path(folder)))


if __name__ == "__main__":
    main()
