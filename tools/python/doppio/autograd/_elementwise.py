"""Arithmetic, comparisons and nonlinearities, element by element."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.typing import DTypeLike

from doppio._nets.tensors import ELEMENTS

from ._arguments import TensorLike, as_floats, as_tensor, broadcast, scalar
from ._graph import BOOL, FLOAT, INT64, DType, Kind, kind
from ._record import record
from ._tensor import Tensor, alias, checked_type
from ._writer import Writer

_NUMBERS = (int, float, np.number)
_ADD, _SUB, _MUL, _DIV = map(kind, ("Add", "Sub", "Mul", "Div"))
# These powers become products and roots. Any other is an input of the program.
_CHEAP_POWERS = (-2, -1, -0.5, 0, 0.5, 1, 2, 3, 4)


def cast(x: TensorLike, dtype: DTypeLike) -> Tensor:
    to = checked_type(dtype)
    x = as_tensor(x, to)
    if x._node.dtype == to:
        return alias(x)
    return record(kind("Cast", to=ELEMENTS[to]), (x,), x.shape, to)


def _type_beside(number: object, dtype: DType) -> DType:
    if dtype.kind == "f":
        return dtype
    if isinstance(number, float | np.floating):
        return FLOAT
    return INT64 if dtype.kind == "b" else dtype


def alike(a: TensorLike, b: TensorLike) -> tuple[Tensor, Tensor]:
    """Both, in one type. A number takes the tensor's type, and integers that of floats."""
    if isinstance(b, _NUMBERS):
        a = as_tensor(a)
        b = scalar(b, _type_beside(b, a._node.dtype))
    elif isinstance(a, _NUMBERS):
        b = as_tensor(b)
        a = scalar(a, _type_beside(a, b._node.dtype))
    else:
        a, b = as_tensor(a, b), as_tensor(b, a)
    left, right = a._node.dtype, b._node.dtype
    if left == right:
        return a, b
    floats = [dtype for dtype in (left, right) if dtype.kind == "f"]
    common = np.result_type(*(floats or (left, right)))
    return cast(a, common), cast(b, common)


def _arithmetic(what: Kind, a: TensorLike, b: TensorLike) -> Tensor:
    a, b = alike(a, b)
    if a._node.dtype.kind == "b":
        a, b = cast(a, INT64), cast(b, INT64)
    return record(what, (a, b), broadcast(a._node.shape, b._node.shape), a._node.dtype)


def _as_quotients(a: TensorLike, b: TensorLike) -> tuple[Tensor, Tensor]:
    a, b = alike(
        float(a) if isinstance(a, _NUMBERS) else a, float(b) if isinstance(b, _NUMBERS) else b
    )
    return (a, b) if a.dtype.kind == "f" else (cast(a, FLOAT), cast(b, FLOAT))


def add(a: TensorLike, b: TensorLike) -> Tensor:
    return _arithmetic(_ADD, a, b)


def sub(a: TensorLike, b: TensorLike) -> Tensor:
    return _arithmetic(_SUB, a, b)


def mul(a: TensorLike, b: TensorLike) -> Tensor:
    return _arithmetic(_MUL, a, b)


def div(a: TensorLike, b: TensorLike) -> Tensor:
    """Integers give floats."""
    return _arithmetic(_DIV, *_as_quotients(a, b))


def pow(a: TensorLike, b: TensorLike) -> Tensor:
    """Integers give floats."""
    base, exponent = _as_quotients(a, b)
    if isinstance(b, _NUMBERS) and b in _CHEAP_POWERS:
        return record(kind("Pow", exponent=float(b)), (base,), base.shape, base.dtype)
    return _arithmetic(kind("Pow"), base, exponent)


def _emit_broadcast(net: Writer, *blobs: str, operator: str) -> str:
    """For the operators that need inputs of one shape."""
    first = blobs[0]
    for blob in blobs[1:]:
        first = net("Expand", first, net("Shape", blob))
    return net(operator, *(net("Expand", blob, net("Shape", first)) for blob in blobs))


def maximum(a: TensorLike, b: TensorLike) -> Tensor:
    return _arithmetic(kind(_emit_broadcast, operator="Max"), a, b)


def minimum(a: TensorLike, b: TensorLike) -> Tensor:
    return _arithmetic(kind(_emit_broadcast, operator="Min"), a, b)


def where(x: TensorLike, y: TensorLike, condition: TensorLike) -> Tensor:
    """`x` where the condition holds, and `y` elsewhere."""
    condition = as_tensor(condition)
    if condition.dtype != BOOL:
        raise TypeError(
            f"where(x, y, condition): the condition must be bool, not {condition.dtype}"
        )
    x, y = alike(x, y)
    shape = broadcast(broadcast(x.shape, y.shape), condition.shape)
    return record(kind(_emit_broadcast, operator="Where"), (condition, x, y), shape, x.dtype)


def clip(x: TensorLike, min: TensorLike | None = None, max: TensorLike | None = None) -> Tensor:
    x = alias(as_tensor(x))
    if min is not None:
        x = where(min, x, less(x, min))
    return x if max is None else where(max, x, greater(x, max))


def _widened_for(x: TensorLike, other: TensorLike) -> TensorLike:
    """`x` as int64, if the other is an integer that its own type cannot hold."""
    if isinstance(x, _NUMBERS) or not isinstance(other, int | np.integer):
        return x
    x = as_tensor(x)
    if x.dtype.kind not in "iu":
        return x
    limits = np.iinfo(x.dtype)
    return x if limits.min <= int(other) <= limits.max else cast(x, INT64)


def compare(operator: str, a: TensorLike, b: TensorLike) -> Tensor:
    a, b = alike(_widened_for(a, b), _widened_for(b, a))
    return record(kind(operator), (a, b), broadcast(a.shape, b.shape), BOOL)


def less(a: TensorLike, b: TensorLike) -> Tensor:
    return compare("LT", a, b)


def greater(a: TensorLike, b: TensorLike) -> Tensor:
    return compare("GT", a, b)


def equal(a: TensorLike, b: TensorLike) -> Tensor:
    return compare("EQ", a, b)


def _unary(
    name: str, operator: str, takes_integers: bool = False
) -> Callable[[TensorLike], Tensor]:
    what = kind(operator)

    def function(x: TensorLike) -> Tensor:
        x = as_tensor(x) if takes_integers else as_floats(x, name)
        return record(what, (x,), x._node.shape, x._node.dtype)

    function.__name__ = function.__qualname__ = name
    return function


identity = _unary("identity", "Copy", takes_integers=True)
negative = _unary("negative", "Negative", takes_integers=True)
abs = _unary("abs", "Abs", takes_integers=True)
sign = _unary("sign", "Sign", takes_integers=True)
square = _unary("square", "Sqr", takes_integers=True)
floor = _unary("floor", "Floor")
ceil = _unary("ceil", "Ceil")
reciprocal = _unary("reciprocal", "Reciprocal")
sqrt = _unary("sqrt", "Sqrt")
exp = _unary("exp", "Exp")
log = _unary("log", "Log")
erf = _unary("erf", "Erf")
sin = _unary("sin", "Sin")
cos = _unary("cos", "Cos")
tan = _unary("tan", "Tan")
asin = _unary("asin", "Asin")
acos = _unary("acos", "Acos")
atan = _unary("atan", "Atan")
sinh = _unary("sinh", "Sinh")
cosh = _unary("cosh", "Cosh")
tanh = _unary("tanh", "Tanh")
relu = _unary("relu", "Relu")
sigmoid = _unary("sigmoid", "Sigmoid")
gelu = _unary("gelu", "Gelu")
silu = _unary("silu", "Swish")
selu = _unary("selu", "Selu")
softplus = _unary("softplus", "Softplus")
softsign = _unary("softsign", "Softsign")


def leakyrelu(x: TensorLike, a: TensorLike = 0.01) -> Tensor:
    """The slope `a` may be a parameter."""
    x = as_floats(x, "leakyrelu")
    return where(x, x * a, x > 0)


def elu(x: TensorLike, alpha: float = 1.0) -> Tensor:
    x = as_floats(x, "elu")
    return leakyrelu(record(kind("Elu"), (x,), x.shape, x.dtype), alpha)
