"""`compile`: from keywords to the compiler's flags, and from its library to a model."""

import dataclasses
import os
import sys
import threading
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from doppio import _cache
from doppio._errors import CompileWarning
from doppio._job import Job, Source
from doppio._library import StrPath
from doppio._model import InstanceOptions, Model, Operator
from doppio._types import type_of

if TYPE_CHECKING:
    from doppio._custom import Prepared

_count = 0
_count_lock = threading.Lock()


def compile_count() -> int:
    """How many libraries this process has asked for, whether or not they were cached."""
    return _count


def compile(
    source: Source,
    *,
    format: Literal["onnx", "caffe2", "caffe2-plan", "mlir"] | None = None,
    init: Source | None = None,
    weights: StrPath | None = None,
    inputs: Mapping[str, object] = {},
    inputs_like: StrPath | None = None,
    outputs: str | Sequence[str] = (),
    carry: Mapping[str, str] = {},
    name: str | None = None,
    loss: str | Sequence[str] = (),
    loss_fn: str | None = None,
    grad_of: str | Sequence[str] = (),
    wrt: str | Sequence[str] = (),
    optimizer: str | None = None,
    lr: float | None = None,
    momentum: float | None = None,
    beta1: float | None = None,
    beta2: float | None = None,
    epsilon: float | None = None,
    weight_decay: float | None = None,
    clip_norm: float | None = None,
    train: str | Sequence[str] = (),
    freeze: str | Sequence[str] = (),
    data_parallel: bool = False,
    seed: int | None = None,
    save: Literal["all", "states", "checkpoints"] | None = None,
    unroll: int | Literal["auto", "none", "full"] | None = None,
    target: Literal["cpu", "cuda"] | None = None,
    cpu: str | Sequence[str] = (),
    gpu: str | None = None,
    precision: Literal["f32", "tf32", "bf16"] | None = None,
    deterministic: bool = False,
    no_winograd: bool = False,
    keep_denormals: bool = False,
    verify_each: bool = False,
    flags: Sequence[str] = (),
    threads: int | None = None,
    device: int = 0,
    all_reduce: object = None,
    operators: Mapping[str, Operator] = {},
) -> Model:
    """Compiles a model, or finds its library in the cache, and loads it.

    source, init: a path, a file's bytes, a protobuf message, or an object with `Proto()`.
    inputs: by name, a type such as 'f32[batch,3]', or an array whose type and sizes are taken.
    outputs: the values to return, in place of the model's outputs.
    carry: from a result to the input that it becomes in the next call.
    name: the library exports NAME_model to C. Default: net.
    flags: further flags, as typed after `doppio compile`.

    The last four keywords are those of `load`. Each other is the flag of that name.
    """
    options = InstanceOptions(threads, device, all_reduce, operators)
    if isinstance(flags, str):
        raise TypeError("flags must be a list of words, not a string")
    settings = {
        "format": format,
        "weights": weights,
        "input": [_declaration(name, value) for name, value in inputs.items()],
        "inputs-like": inputs_like,
        "output": outputs,
        "carry": [f"{result}={carried}" for result, carried in carry.items()],
        "name": name,
        "loss": loss,
        "loss-fn": loss_fn,
        "grad-of": grad_of,
        "wrt": wrt,
        "optimizer": optimizer,
        "lr": lr,
        "momentum": momentum,
        "beta1": beta1,
        "beta2": beta2,
        "epsilon": epsilon,
        "weight-decay": weight_decay,
        "clip-norm": clip_norm,
        "train": train,
        "freeze": freeze,
        "data-parallel": data_parallel,
        "seed": seed,
        "save": save,
        "unroll": unroll,
        "target": target,
        "cpu": cpu,
        "gpu": gpu,
        "precision": precision,
        "deterministic": deterministic,
        "no-winograd": no_winograd,
        "keep-denormals": keep_denormals,
        "verify-each": verify_each,
    }
    words = [*_as_flags(settings), *map(str, flags)]

    def build(model: Source, functions: Mapping[str, Operator]) -> Model:
        return _load(Job(model, init, words), dataclasses.replace(options, operators=functions))

    prepared = _with_python_operators(source, operators)
    return prepared.compile(build) if prepared else build(source, operators)


def _with_python_operators(
    source: Any, operators: Mapping[str, Operator]
) -> "Prepared[Any] | None":
    message = source.Proto() if hasattr(source, "Proto") else source
    # Only a process that has imported the messages can hold one.
    messages = sys.modules.get("doppio.proto.caffe2_pb2")
    if not messages or not isinstance(message, messages.NetDef | messages.PlanDef):
        return None
    from doppio._custom import prepare

    return prepare(message, given=operators)


def _load(job: Job, options: InstanceOptions) -> Model:
    global _count
    with _count_lock:
        _count += 1
    library, messages = _cache.load_or_compile(job)
    for message in messages:
        warnings.warn(job.located(message), CompileWarning, stacklevel=_depth_of_caller())
    return Model(library, options)


def _declaration(name: str, value: object) -> str:
    try:
        return f"{name}:{value if isinstance(value, str) else type_of(value)}"
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise TypeError(f"input {name!r} needs a type or an array: {error}") from None


def _as_flags(settings: Mapping[str, object]) -> Iterator[str]:
    """With '=', a value that begins with '-' or '@' is still a value."""
    for flag, value in settings.items():
        if isinstance(value, bool):
            yield from [f"--{flag}"] * value
        elif isinstance(value, os.PathLike):
            yield f"--{flag}={os.fsdecode(value)}"
        elif isinstance(value, Iterable) and not isinstance(value, str) and not _is_scalar(value):
            yield from (f"--{flag}={item}" for item in value)
        elif value is not None:
            yield f"--{flag}={value}"


def _is_scalar(array: object) -> bool:
    return getattr(array, "ndim", None) == 0


def _depth_of_caller() -> int:
    """The `stacklevel` of the first frame outside the package."""
    package = f"{Path(__file__).parent}/"
    frame, depth = sys._getframe(1), 1
    while frame.f_back and frame.f_code.co_filename.startswith(package):
        frame, depth = frame.f_back, depth + 1
    return depth
