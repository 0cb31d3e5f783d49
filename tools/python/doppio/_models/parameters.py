"""The parameters of layers and cells, and how they are filled."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, TypeAlias

from doppio import core
from doppio._models.blobs import Blob
from doppio.model_helper import ModelHelper
from doppio.modeling.initializers import ExternalInitializer, Initializer, update_initializer

Fill: TypeAlias = tuple[str, Mapping[str, Any]]
Sizes: TypeAlias = int | Sequence[int]

XAVIER: Fill = ("XavierFill", {})
ZEROS: Fill = ("ConstantFill", {})


def constant(value: float) -> Fill:
    return ("ConstantFill", {"value": float(value)})


def parameter(
    model: ModelHelper,
    name: Blob,
    shape: Sequence[int],
    tag: str | None,
    default: Fill,
    fill: Fill | None = None,
    kind: type[Initializer] | None = None,
) -> core.BlobReference:
    """A parameter that is filled by `fill`, else by `default`, unless the model fills none."""
    if not all(isinstance(size, Integral) and size >= 0 for size in shape):
        raise ValueError(f"the sizes of '{name}' must be whole numbers, but are {list(shape)}")
    initializer = (
        update_initializer(kind, fill, default) if model.init_params else ExternalInitializer()
    )
    return model.create_param(name, [int(size) for size in shape], initializer, tag)


def listed(sizes: Sizes, repeats: int = 1) -> list[int]:
    return list(sizes) if isinstance(sizes, Sequence) else [sizes] * repeats
