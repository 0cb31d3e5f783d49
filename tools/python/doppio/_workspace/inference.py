"""Running nets apart from the current workspace: for their types, or for predictions."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from doppio._nets.blobs import Blob
from doppio._nets.net import Net
from doppio._nets.tensors import data_type_of, dtype_of
from doppio._workspace.messages import as_net
from doppio._workspace.named import current
from doppio._workspace.tables import Workspace
from doppio.proto.caffe2_pb2 import NetDef, TensorProto


def copy_of_current() -> Workspace:
    scratch = Workspace()
    scratch._values.update(current()._values)
    return scratch


def InferShapesAndTypes(
    nets: Iterable[Net | NetDef],
    blob_dimensions: Mapping[Any, Sequence[int]] | None = None,
    nets_proto: bool = False,
    blob_types: Mapping[Any, int] | None = None,
) -> tuple[dict[str, list[int]], dict[str, int]]:
    """The shape and the DataType of each blob after the nets, which run on a copy of the blobs.

    With `blob_dimensions`, they run on zeros of those shapes instead: floats, or `blob_types`.
    """
    scratch = copy_of_current() if blob_dimensions is None else Workspace()
    for name, shape in (blob_dimensions or {}).items():
        dtype = dtype_of((blob_types or {}).get(name, TensorProto.FLOAT))
        scratch.feed_blob(name, np.zeros(shape, dtype))
    for net in nets:
        scratch.run(as_net(net))
    arrays = {name: x for name, x in scratch._values.items() if isinstance(x, np.ndarray)}
    shapes = {name: list(array.shape) for name, array in arrays.items()}
    return shapes, {name: data_type_of(array.dtype) for name, array in arrays.items()}


class Predictor:
    """A net with its weights, in a workspace of its own."""

    def __init__(self, init_net: Net | NetDef | bytes, predict_net: Net | NetDef | bytes) -> None:
        self._workspace = Workspace()
        self._workspace.run(as_net(init_net))
        net = as_net(predict_net)
        self._inputs, self._outputs = list(net.external_input), list(net.external_output)
        self._net = self._workspace._bind(net)

    def run(self, inputs: Sequence[object] | Mapping[Any, object]) -> list[Any]:
        """Gives the external outputs. A list holds the first external inputs, in order."""
        pairs: Iterable[tuple[Blob, object]]
        if isinstance(inputs, Mapping):
            pairs = inputs.items()
        elif len(inputs) > len(self._inputs):
            raise ValueError(f"the net has {len(self._inputs)} inputs, but got {len(inputs)}")
        else:
            pairs = zip(self._inputs, inputs, strict=False)
        for name, value in pairs:
            self._workspace.feed_blob(name, value)
        self._net.run()
        return [self._workspace.fetch_blob(name) for name in self._outputs]
