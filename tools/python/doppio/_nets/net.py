"""A net under construction."""

from __future__ import annotations

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from doppio._nets import catalog, cloning, gradients
from doppio._nets.arguments import MakeArgument, all_nets
from doppio._nets.blobs import (
    Blob,
    BlobReference,
    Blobs,
    GradientSlice,
    ScopedName,
    listed,
    name_of,
)
from doppio._nets.naming import UniqueNames
from doppio._nets.operators import CreateOperator, with_functions
from doppio._nets.tensors import FILLS, DataType, data_type_of, exceeds_float32, factors_of
from doppio.proto.caffe2_pb2 import CUDA, DeviceOption, NetDef, OperatorDef

_net_names = UniqueNames()


class Net:
    """A list of operators. Each operator is a method: `net.FC([x, w, b], "y")` appends one.

    Such a method takes the inputs, then the outputs or their number, then the keywords of
    `CreateOperator`. It returns None, a BlobReference or a tuple of them. Without outputs, it
    makes one and names it. An input that nothing has defined becomes an external input.
    """

    def __init__(self, name_or_proto: str | NetDef, inplace: bool = False) -> None:
        """An empty net, or a copy of a NetDef. The name gets a suffix if another net has it."""
        if isinstance(name_or_proto, str):
            self._net = NetDef(name=name_or_proto)
        elif not isinstance(name_or_proto, NetDef):
            raise TypeError(f"a Net needs a name or a NetDef, not {type(name_or_proto).__name__}")
        elif inplace:
            self._net = name_or_proto
        else:
            self._net = NetDef()
            self._net.CopyFrom(name_or_proto)
        self._net.name = _net_names.take(self._net.name)
        self._defined: set[str] | None = None
        self._reserved: set[str] = set()
        self._unnamed = 0
        self._attributes: defaultdict[str, list[Any]] = defaultdict(list)

    def Name(self) -> str:
        return self._net.name

    def __str__(self) -> str:
        return self.Name()

    def Proto(self) -> NetDef:
        """The net's own message, which may be changed or saved."""
        self._defined = None
        return self._net

    def add_attribute(self, name: str, obj: Any) -> None:
        """Keeps an object with the net. It is not saved."""
        self._attributes[name].append(obj)

    def get_attributes(self, name: str) -> list[Any]:
        return self._attributes.get(name, [])

    def AddArgument(self, arg_name: str, arg_value: Any) -> None:
        self._net.arg.append(MakeArgument(arg_name, arg_value))

    # Blobs

    def _defined_names(self) -> set[str]:
        if self._defined is None:
            self._defined = {name for op in self._net.op for name in op.output}
            self._defined.update(self._net.external_input)
        return self._defined

    def BlobIsDefined(self, blob: Blob) -> bool:
        """Whether the blob is an external input or some operator's output."""
        return name_of(blob) in self._defined_names()

    def UsesBlob(self, blob: Blob) -> bool:
        """Whether the blob is an external input or some operator's input."""
        return self.is_external_input(blob) or any(name_of(blob) in op.input for op in self._net.op)

    def UsedBlobNames(self) -> set[str]:
        read = {name for op in self._net.op for name in op.input}
        return read | self._defined_names() | set(self._net.external_output)

    def GetBlobRef(self, blob_name: Blob) -> BlobReference:
        if not self.BlobIsDefined(blob_name):
            raise KeyError(f"the net '{self}' does not define the blob '{name_of(blob_name)}'")
        return BlobReference(blob_name, self)

    def NextName(self, prefix: str | None = None, output_id: int | None = None) -> str:
        """A name for a new blob, to which the name scope is still to be added."""
        if prefix:
            tail = "" if output_id is None else f":{output_id}"
            stem = f"{self}/{prefix}"
            names = (f"{stem}_{k}{tail}" if k > 1 else stem + tail for k in count(1))
        else:
            names = (f"{self}_blob_{k}" for k in count(self._unnamed))
            self._unnamed += 1
        scope, defined = ScopedName(""), self._defined_names()
        return next(name for name in names if scope + name not in defined)

    def NextBlob(self, prefix: Blob = "unnamed") -> BlobReference:
        """Reserves a blob named `prefix`, or else `prefix_auto_0` and so on."""
        name = base = name_of(prefix)
        suffixes = count()
        while name in self._reserved or self.BlobIsDefined(name):
            name = f"{base}_auto_{next(suffixes)}"
        self._reserved.add(name)
        return BlobReference(name, self)

    def NextScopedBlob(self, prefix: Blob = "unnamed") -> BlobReference:
        return self.NextBlob(ScopedName(prefix))

    # External inputs and outputs

    @property
    def external_inputs(self) -> list[BlobReference]:
        return [BlobReference(name, self) for name in self._net.external_input]

    @property
    def external_outputs(self) -> list[BlobReference]:
        return [BlobReference(name, self) for name in self._net.external_output]

    def is_external_input(self, blob: Blob) -> bool:
        return name_of(blob) in self._net.external_input

    def _declare_inputs(self, inputs: Iterable[Blob]) -> list[BlobReference]:
        blobs = [BlobReference(blob, self) for blob in inputs]
        for name in map(str, blobs):
            if self.BlobIsDefined(name) and self.is_external_input(name):
                raise ValueError(f"'{name}' is already an input of the net '{self}'")
            self._net.external_input.append(name)
            self._defined_names().add(name)
        return blobs

    def AddExternalInputs(self, *inputs: Blob) -> Any:
        """Declares inputs by their full names, and gives the one reference or a list of them."""
        added = self._declare_inputs(inputs)
        return added[0] if len(added) == 1 else added

    AddExternalInput = AddExternalInputs

    def AddScopedExternalInputs(self, *inputs: Blob) -> list[BlobReference]:
        """Declares inputs in the current name scope, and gives a list even of one."""
        return self._declare_inputs(map(ScopedName, inputs))

    def AddExternalOutputs(self, *outputs: Blob) -> None:
        """Declares the blobs that a compiled net returns, by their full names."""
        names = [name_of(blob) for blob in outputs]
        for name in names:
            if not self.BlobIsDefined(name):
                raise ValueError(f"the net '{self}' has no blob '{name}' to make an output")
        self._net.external_output.extend(names)

    AddExternalOutput = AddExternalOutputs

    def AddScopedExternalOutputs(self, *outputs: Blob) -> None:
        self.AddExternalOutputs(*map(ScopedName, outputs))

    # Operators

    def extend_ops(self, new_ops: Iterable[OperatorDef]) -> None:
        """Appends copies of the operators."""
        for op in list(new_ops):
            self._net.op.append(op)
            self._defined_names().update(op.output)

    def _create(
        self, op_type: str, inputs: Blobs = (), outputs: Blobs | int | None = None, **kwargs: Any
    ) -> OperatorDef:
        if outputs is None:
            outputs = self.NextName(op_type)
        elif isinstance(outputs, int):
            outputs = [self.NextName(op_type, k) for k in range(outputs)]
        return CreateOperator(op_type, inputs, outputs, **kwargs)

    def _append(self, op: OperatorDef) -> Any:
        for name in op.input:
            if not self.BlobIsDefined(name):
                self.AddExternalInputs(name)
        self.extend_ops([op])
        results = tuple(BlobReference(name, self) for name in op.output)
        return results[0] if len(results) == 1 else results or None

    def _add(self, op_type: str, /, *args: Any, **kwargs: Any) -> Any:
        return self._append(self._create(op_type, *args, **kwargs))

    def __getattr__(self, op_type: str) -> Callable[..., Any]:
        catalog.require_attribute(self, op_type)
        return partial(self._add, op_type)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *catalog.operator_types()})

    def Const(
        self, array: ArrayLike, blob_out: Blob | None = None, dtype: DTypeLike | None = None
    ) -> BlobReference:
        """A blob with these values. Floats become float32, unless `dtype` says otherwise."""
        values = np.asarray(array, dtype)
        if values.dtype.kind not in "biuf":
            raise TypeError(f"a constant must hold numbers, not {values.dtype}")
        outputs = 1 if blob_out is None else blob_out
        if dtype is not None and values.dtype.name == "float64" and exceeds_float32(values):
            return self._product(factors_of(values), outputs)
        to = None
        if values.dtype.name not in FILLS:
            if values.dtype.kind != "f" or dtype is not None:
                to = data_type_of(values.dtype)
            values = values.astype(np.float32 if values.dtype.kind == "f" else np.int32)
        blob: BlobReference = self._add(
            FILLS[values.dtype.name], [], outputs, shape=values.shape, values=values
        )
        if to is not None:
            self._add("Cast", blob, blob, to=to)
        return blob

    def _product(self, factors: Sequence[ArrayLike], outputs: Blob | int) -> BlobReference:
        """In float64. An argument's floats are float32, so no one operator can hold such values."""
        product, *middle, last = (
            self._add("Cast", self.Const(each), to=DataType.DOUBLE) for each in factors
        )
        for factor in middle:
            product = self._add("Mul", [product, factor])
        blob: BlobReference = self._add("Mul", [product, last], outputs)
        return blob

    def Python(
        self,
        f: Any,
        grad_f: Any = None,
        python_func_type: Any = None,
        pass_workspace: bool = False,
        grad_output_indices: Sequence[int] | None = None,
        grad_input_indices: Sequence[int] | None = None,
        *,
        result_types: Sequence[str] | None = None,
    ) -> Callable[..., Any]:
        """Gives a method that appends an operator which calls `f(inputs, outputs)`.

        docs/custom-operators.md describes the functions and the options.
        """
        options = python_func_type, pass_workspace, grad_output_indices, grad_input_indices
        return self._python(f, grad_f, *options, result_types=result_types)

    def PythonDLPack(self, *args: Any, **kwargs: Any) -> Callable[..., Any]:
        """As `Python`, with DLPack tensors."""
        return self._python(*args, dlpack=True, **kwargs)

    def _python(self, *args: Any, **kwargs: Any) -> Callable[..., Any]:
        from doppio._custom import python_operator

        make = python_operator(*args, **kwargs)
        return lambda *blobs, **arguments: self._append(
            with_functions(self._create("Python", *blobs, **arguments), make)
        )

    # Gradients

    def AddGradientOperators(
        self, ys: Blobs | Mapping[Any, Blob | None], skip: int = 0
    ) -> dict[Blob, Any]:
        """Appends the gradient of the sum of `ys`, and maps each blob that has one to it.

        `ys` may map each blob to the blob that holds its own gradient, or to None for ones. The
        first `skip` operators are not differentiated. A table that only lookups read gets a
        GradientSlice.
        """
        seeds = ys if isinstance(ys, Mapping) else dict.fromkeys(listed(ys))
        return gradients.add_gradient_operators(self, seeds, skip)

    def DeduplicateGradientSlices(self, g: GradientSlice, aggregator: str = "sum") -> GradientSlice:
        """The same gradient with each index once; repeated rows are summed or averaged."""
        if aggregator.lower() not in ("sum", "mean"):
            raise ValueError(f"the aggregator must be 'sum' or 'mean', not '{aggregator}'")
        unique, places = self._add("Unique", [g.indices], 2)
        rows = self._add(f"UnsortedSegment{aggregator.capitalize()}", [g.values, places], 1)
        return GradientSlice(unique, rows)

    # Whole nets

    def AppendNet(self, net: Net, device_option: DeviceOption | None = None) -> Net:
        """Appends another net's operators, with the inputs and outputs that are new."""
        other, first = net._net, len(self._net.op)
        self.AddExternalInputs(*(b for b in other.external_input if not self.BlobIsDefined(b)))
        outputs = self._net.external_output
        outputs.extend([name for name in other.external_output if name not in outputs])
        self.extend_ops(other.op)
        if device_option is not None:
            for op in self._net.op[first:]:
                op.device_option.CopyFrom(device_option)
        return self

    def Clone(
        self,
        name: str,
        blob_remap: Mapping[Any, Blob] | None = None,
        op_id_mask: Iterable[int] | None = None,
        *,
        update_external_list: bool = False,
    ) -> Net:
        """A copy with blobs renamed, in subnets too, and with only the operators in the mask."""
        names = {name_of(old): name_of(new) for old, new in (blob_remap or {}).items()}
        copy = cloning.clone(self._net, names, op_id_mask)
        copy.name = name
        if update_external_list:
            cloning.update_external_lists(copy)
        return Net(copy, inplace=True)

    def ClonePartial(
        self, name: str, inputs: Iterable[Blob] | Mapping[Any, Blob], outputs: Iterable[Blob]
    ) -> tuple[Net, list[BlobReference]]:
        """The operators between `inputs` and `outputs`, and the outputs' blobs in that net.

        `inputs` may map to new names. The blobs that the operators write get the prefix `name/`.
        """
        pairs = inputs.items() if isinstance(inputs, Mapping) else ((b, b) for b in inputs)
        given = {name_of(old): name_of(new) for old, new in pairs}
        wanted = [str(self.GetBlobRef(blob)) for blob in outputs]
        net = Net(cloning.clone_partial(self._net, name, given, wanted), inplace=True)
        return net, net.external_outputs

    def set_rand_seed(
        self, seed: int = 100, sequence_seed: bool = True, seed_on_op_def: bool = False
    ) -> None:
        """Seeds the operators so far: each by its position or its content, or else the net."""
        if sequence_seed and seed_on_op_def:
            raise ValueError("choose one of 'sequence_seed' and 'seed_on_op_def'")
        if not sequence_seed and not seed_on_op_def:
            self._net.device_option.random_seed = seed
            return
        for position, op in enumerate(self._net.op):
            op.device_option.ClearField("random_seed")
            offset = position if sequence_seed else zlib.crc32(op.SerializeToString())
            op.device_option.random_seed = (seed + offset) % 2**32

    def RunAllOnGPU(self, gpu_id: int = 0, use_cudnn: bool = False) -> None:
        """Makes the workspace compile the net for CUDA."""
        for net in all_nets(self._net):
            net.device_option.device_type, net.device_option.device_id = CUDA, gpu_id
        if use_cudnn:
            for op in self._net.op:
                op.engine = "CUDNN"
