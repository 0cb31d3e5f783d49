"""Layers: functions that add operators, and their parameters, to a `ModelHelper`.

An argument that a call leaves out comes from the innermost `arg_scope`, else from the model's.
"""

import functools
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from types import MappingProxyType
from typing import Any, TypeAlias

from doppio._context import setting
from doppio._models import control as _control
from doppio._models.layers import convolutions as _convolutions
from doppio._models.layers import dense as _dense
from doppio._models.layers import normalizations as _normalizations
from doppio._models.layers import plain as _plain
from doppio.model_helper import ModelHelper

__all__ = [
    "Register",
    "accuracy",
    "add_weight_decay",
    "arg_min",
    "arg_scope",
    "average_pool",
    "batch_mat_mul",
    "concat",
    "cond",
    "conv",
    "conv_nd",
    "conv_transpose",
    "dropout",
    "elementwise_linear",
    "fc",
    "group_conv",
    "has_helper",
    "instance_norm",
    "iter",
    "layer_norm",
    "loop",
    "lrn",
    "mat_mul",
    "max_pool",
    "prelu",
    "reduce_sum",
    "relu",
    "softmax",
    "spatial_bn",
    "spatial_gn",
    "sub",
    "sum",
    "tanh",
    "transpose",
]

_Layer: TypeAlias = Callable[..., Any]

# Scripts pass these to choose among Caffe2's kernels. They do not change results.
_KERNEL_HINTS = (
    "use_cudnn",
    "cudnn_exhaustive_search",
    "ws_nbytes_limit",
    "enable_tensor_core",
    "float16_compute",
)

_helpers: dict[str, _Layer] = {}
_defaults: ContextVar[Mapping[str, Mapping[str, Any]]] = ContextVar(
    "defaults", default=MappingProxyType({})
)


def _add(helper: _Layer, dropped: Sequence[str] = _KERNEL_HINTS) -> _Layer:
    parameters = inspect.signature(helper).parameters
    takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters.values())

    @functools.wraps(helper)
    def layer(*args: Any, **kwargs: Any) -> Any:
        model = args[0] if args else kwargs.get("model")
        if not isinstance(model, ModelHelper):
            raise TypeError(f"brew.{helper.__name__} takes a ModelHelper first, not {model!r}")
        defaults = {k: v for k, v in model.arg_scope.items() if takes_any or k in parameters}
        defaults.update(_defaults.get().get(helper.__name__, {}))
        for name in list(parameters)[: len(args)]:
            defaults.pop(name, None)
        return helper(*args, **{k: v for k, v in (defaults | kwargs).items() if k not in dropped})

    _helpers[helper.__name__] = layer
    return layer


def Register(helper: _Layer) -> None:
    """Makes a function whose first argument is a model a layer of this module."""
    name = helper.__name__
    if name in _helpers or name in globals():
        raise AttributeError(f"brew has '{name}' already")
    _add(helper, dropped=())


def has_helper(helper_or_helper_name: _Layer | str) -> bool:
    return getattr(helper_or_helper_name, "__name__", helper_or_helper_name) in _helpers


@contextmanager
def arg_scope(
    single_helper_or_list: _Layer | Sequence[_Layer] | Mapping[str, Mapping[str, Any]],
    **kwargs: Any,
) -> Iterator[Mapping[str, Mapping[str, Any]]]:
    """Gives layers default arguments. What it yields can be passed to it again, in their place."""
    chosen = single_helper_or_list
    if isinstance(chosen, Mapping):
        if kwargs:
            raise ValueError("a scope that is entered again takes no further arguments")
        defaults = dict(chosen)
    else:
        defaults = dict(_defaults.get())
        for helper in chosen if isinstance(chosen, Sequence) else [chosen]:
            if not callable(helper):
                raise TypeError(f"arg_scope takes layers, such as brew.conv, not {helper!r}")
            defaults[helper.__name__] = {**defaults.get(helper.__name__, {}), **kwargs}
    with setting(_defaults, defaults):
        yield defaults


def __getattr__(name: str) -> _Layer:
    if name not in _helpers:
        raise AttributeError(f"brew has no layer '{name}'; brew.Register adds one")
    return _helpers[name]


fc = _add(_dense.fc)
elementwise_linear = _add(_dense.elementwise_linear)
prelu = _add(_dense.prelu)

conv = _add(_convolutions.conv)
conv_nd = _add(_convolutions.conv_nd)
conv_transpose = _add(_convolutions.conv_transpose)
group_conv = _add(_convolutions.group_conv)

spatial_bn = _add(_normalizations.spatial_bn)
spatial_gn = _add(_normalizations.spatial_gn)
instance_norm = _add(_normalizations.instance_norm)
layer_norm = _add(_normalizations.layer_norm)

dropout = _add(_plain.dropout)
lrn = _add(_plain.lrn)
concat = _add(_plain.concat)
iter = _add(_plain.iter)
add_weight_decay = _add(_plain.add_weight_decay)
accuracy = _add(_plain.single("accuracy", "Accuracy"))
arg_min = _add(_plain.single("arg_min", "ArgMin"))
average_pool = _add(_plain.single("average_pool", "AveragePool"))
batch_mat_mul = _add(_plain.single("batch_mat_mul", "BatchMatMul"))
mat_mul = _add(_plain.single("mat_mul", "MatMul"))
max_pool = _add(_plain.single("max_pool", "MaxPool"))
reduce_sum = _add(_plain.single("reduce_sum", "ReduceSum"))
relu = _add(_plain.single("relu", "Relu"))
softmax = _add(_plain.single("softmax", "Softmax"))
sub = _add(_plain.single("sub", "Sub"))
sum = _add(_plain.single("sum", "Sum"))
tanh = _add(_plain.single("tanh", "Tanh"))
transpose = _add(_plain.single("transpose", "Transpose"))

cond = _add(_control.cond)
loop = _add(_control.loop)
