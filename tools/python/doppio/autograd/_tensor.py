"""The tensor that users hold: a name for a node, which assignments replace."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from doppio._nets.tensors import ELEMENTS

from ._graph import COPY, FLOAT, Array, DType, Node, Shape, leaf
from ._random import generator
from ._schedule import assign, evaluate, state

if TYPE_CHECKING:
    from ._arguments import Axes, TensorLike
    from ._operation import Operation


def checked_type(dtype: DTypeLike) -> DType:
    if isinstance(dtype, np.dtype) and dtype in ELEMENTS:
        return dtype
    found = np.dtype(dtype).newbyteorder("=")
    if found not in ELEMENTS:
        raise TypeError(f"a tensor cannot hold {found}; it holds {', '.join(map(str, ELEMENTS))}")
    return np.dtype(found.name)


def _copy_of(data: Any, dtype: DTypeLike | None) -> Array:
    """The caller may change its array before the operations on it have run."""
    array = np.asarray(data)
    if dtype is None:
        if array.dtype in ELEMENTS and array.dtype.char != "d":
            return array.copy()
        dtype = FLOAT if array.dtype.char == "d" else array.dtype
    return array.astype(checked_type(dtype), order="C")


def _as_shape(shape: int | Sequence[int]) -> Shape:
    return tuple(map(operator.index, shape if isinstance(shape, Sequence) else [shape]))


class Tensor:
    """An array whose operations are recorded, and run when a value is needed.

    It holds a copy of `data`, or else zeros of `shape`. Unless `dtype` says otherwise, float64
    becomes float32. `backward` gives gradients for the tensors with `stores_grad`. No gradient
    passes through one without `requires_grad`.
    """

    __slots__ = ("__weakref__", "_node", "_stores_grad", "name", "requires_grad")
    # With an array on the left, NumPy leaves the operator to this class.
    __array_priority__ = 100

    _node: Node

    def __init__(
        self,
        shape: int | Sequence[int] | None = None,
        *,
        data: ArrayLike | Tensor | None = None,
        dtype: DTypeLike | None = None,
        requires_grad: bool = True,
        stores_grad: bool = False,
        name: str | None = None,
    ) -> None:
        if isinstance(data, Tensor):
            node = (data if dtype is None else data.astype(dtype)).detach()._copy()
        elif data is not None:
            node = leaf(_copy_of(data, dtype))
        elif isinstance(shape, np.ndarray):
            raise TypeError("the first argument is a shape; give values as Tensor(data=array)")
        else:
            sizes = () if shape is None else _as_shape(shape)
            node = leaf(np.zeros(sizes, FLOAT if dtype is None else checked_type(dtype)))
        if shape is not None and _as_shape(shape) != node.shape:
            raise ValueError(f"the shape is given as {shape}, but the data has {node.shape}")
        node.uses += 1
        self._node = node
        self._stores_grad = False
        self.requires_grad = requires_grad
        self.name = name
        if stores_grad:
            self.stores_grad = True

    def __del__(self) -> None:
        try:
            self._node.uses -= 1
        except AttributeError:
            # The constructor has refused its arguments.
            return

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self.numpy(), self.requires_grad, self._stores_grad, self.name)

    def _bind(self, node: Node) -> None:
        node.uses += 1
        self._node.uses -= 1
        self._node = node
        if self._stores_grad:
            node.owner = self
            node.fixed = True
            node.tracked = not node.assigned

    def _copy(self) -> Node:
        """An untracked node with this value, which nothing else refers to."""
        node = self._node
        if node.value is not None:
            return leaf(node.value)
        return Node(node.shape, node.dtype, COPY, (node,), state.step)

    def _take(self, source: Tensor) -> Self:
        """Takes the value of `source`, without its history."""
        if source.shape != self.shape:
            raise ValueError(f"the tensor has the shape {self.shape}, but the value {source.shape}")
        node = source.astype(self.dtype)._copy()
        node.fixed = self._node.fixed
        if node.value is None and self._stores_grad:
            assign((self, node))
        else:
            self._node.assigned = False
            self._bind(node)
        return self

    @property
    def shape(self) -> Shape:
        return self._node.shape

    @property
    def dtype(self) -> DType:
        return self._node.dtype

    @property
    def ndim(self) -> int:
        return len(self._node.shape)

    @property
    def size(self) -> int:
        return math.prod(self._node.shape)

    @property
    def stores_grad(self) -> bool:
        return self._stores_grad

    @stores_grad.setter
    def stores_grad(self, stores: bool) -> None:
        if bool(stores) == self._stores_grad:
            return
        node = self._node
        if stores and node.dtype.kind != "f":
            raise TypeError(f"only floats have gradients, but the tensor holds {node.dtype}")
        self._stores_grad = bool(stores)
        if stores and node.tracked and node.inputs and self.requires_grad:
            self._bind(Node(node.shape, node.dtype, COPY, (node,), state.step, tracked=True))
        else:
            self._take(self)

    @property
    def creator(self) -> Operation:
        """The operation that gave this tensor, or a `Dummy` for a leaf."""
        return _operation.creator_of(self._node, self)

    def numpy(self) -> Array:
        """A copy of the value, which is computed if need be."""
        return evaluate(self._node).copy()

    def item(self) -> Any:
        """The only element, as a Python number."""
        if self.size != 1:
            raise ValueError(f"a tensor of the shape {self.shape} is not one number")
        return evaluate(self._node).item()

    def tolist(self) -> Any:
        return evaluate(self._node).tolist()

    def detach(self) -> Tensor:
        """The same value, through which no gradient passes."""
        node = self._node
        return wrap(node if node.value is None or not node.tracked else self._copy(), False)

    def clone(self) -> Tensor:
        """A new leaf with the same value and flags."""
        return Tensor(data=self, requires_grad=self.requires_grad, stores_grad=self._stores_grad)

    def copy_from_numpy(self, array: ArrayLike) -> Self:
        """Takes the elements of an array with as many, converted to this tensor's type."""
        values = _copy_of(array, self.dtype)
        if values.size != self.size:
            raise ValueError(f"the tensor has the shape {self.shape}, but the array {values.shape}")
        return self._take(wrap(leaf(values.reshape(self.shape)), False))

    def copy_data(self, source: Tensor) -> Self:
        """Takes the value of a tensor of the same shape, without its history."""
        return self._take(source)

    def set_value(self, value: float) -> Self:
        """Sets every element."""
        # NumPy refuses a Python number that does not fit the type, but wraps one of its own.
        element = np.array(value.item() if isinstance(value, np.generic) else value, self.dtype)
        return self.copy_from_numpy(np.full(self.shape, element))

    def gaussian(self, mean: float, std: float) -> Self:
        return self.copy_from_numpy(generator().normal(mean, std, self.shape))

    def uniform(self, low: float, high: float) -> Self:
        return self.copy_from_numpy(generator().uniform(low, high, self.shape))

    def bernoulli(self, p: float) -> Self:
        """Sets each element to 1 with probability `p`, and else to 0."""
        return self.copy_from_numpy(generator().binomial(1, p, self.shape))

    def astype(self, dtype: DTypeLike) -> Tensor:
        return _elementwise.cast(self, dtype)

    def reshape(self, shape: int | Sequence[int], *more: int) -> Tensor:
        return _shaping.reshape(self, _as_shape(shape) + more)

    def transpose(self, axes: int | Sequence[int] | None = None, *more: int) -> Tensor:
        return _shaping.transpose(self, None if axes is None else _as_shape(axes) + more)

    @property
    def T(self) -> Tensor:
        return _shaping.transpose(self)

    def sum(self, axis: Axes = None, keepdims: bool = False) -> Tensor:
        return _reductions.reduce_sum(self, axis, keepdims)

    def mean(self, axis: Axes = None, keepdims: bool = False) -> Tensor:
        return _reductions.reduce_mean(self, axis, keepdims)

    def max(self, axis: Axes = None, keepdims: bool = False) -> Tensor:
        return _reductions.reduce_max(self, axis, keepdims)

    def min(self, axis: Axes = None, keepdims: bool = False) -> Tensor:
        return _reductions.reduce_min(self, axis, keepdims)

    def argmax(self, axis: int = -1, keepdims: bool = False) -> Tensor:
        return _reductions.argmax(self, axis, keepdims)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("a tensor's value can only be read as a copy")
        return np.array(evaluate(self._node), dtype)

    def __float__(self) -> float:
        return float(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __bool__(self) -> bool:
        return bool(self.item())

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec else str(self)

    def __str__(self) -> str:
        return str(evaluate(self._node))

    def __repr__(self) -> str:
        return f"Tensor(shape={self.shape}, dtype={self.dtype}, stores_grad={self._stores_grad})"

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a tensor of rank 0 has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Tensor]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: Any) -> Tensor:
        return _indexing.subscript(self, index)

    def __neg__(self) -> Tensor:
        return _elementwise.negative(self)

    def __abs__(self) -> Tensor:
        return _elementwise.abs(self)

    def __add__(self, other: TensorLike) -> Tensor:
        return _elementwise.add(self, other)

    def __radd__(self, other: TensorLike) -> Tensor:
        return _elementwise.add(other, self)

    def __sub__(self, other: TensorLike) -> Tensor:
        return _elementwise.sub(self, other)

    def __rsub__(self, other: TensorLike) -> Tensor:
        return _elementwise.sub(other, self)

    def __mul__(self, other: TensorLike) -> Tensor:
        return _elementwise.mul(self, other)

    def __rmul__(self, other: TensorLike) -> Tensor:
        return _elementwise.mul(other, self)

    def __truediv__(self, other: TensorLike) -> Tensor:
        return _elementwise.div(self, other)

    def __rtruediv__(self, other: TensorLike) -> Tensor:
        return _elementwise.div(other, self)

    def __pow__(self, other: TensorLike) -> Tensor:
        return _elementwise.pow(self, other)

    def __rpow__(self, other: TensorLike) -> Tensor:
        return _elementwise.pow(other, self)

    def __matmul__(self, other: TensorLike) -> Tensor:
        return _products.matmul(self, other)

    def __rmatmul__(self, other: TensorLike) -> Tensor:
        return _products.matmul(other, self)

    def __lt__(self, other: Any) -> Tensor:
        return _elementwise.less(self, other)

    def __le__(self, other: Any) -> Tensor:
        return _elementwise.compare("LE", self, other)

    def __gt__(self, other: Any) -> Tensor:
        return _elementwise.greater(self, other)

    def __ge__(self, other: Any) -> Tensor:
        return _elementwise.compare("GE", self, other)

    def __eq__(self, other: object) -> Any:
        if not isinstance(other, _OPERANDS):
            return NotImplemented
        return _elementwise.equal(self, other)

    def __ne__(self, other: object) -> Any:
        if not isinstance(other, _OPERANDS):
            return NotImplemented
        return _elementwise.compare("NE", self, other)

    # Parameters are the keys of `gradients`.
    __hash__ = object.__hash__

    def _update(self, function: Callable[[Tensor, Any], Tensor], other: TensorLike) -> Self:
        if self._stores_grad:
            # Naming the parameter's value anew keeps an update that waits from running now.
            return self._take(function(wrap(self._copy(), False), other))
        result = function(self, other)
        if result.shape != self.shape:
            raise ValueError(
                f"the tensor has the shape {self.shape}, but the result {result.shape}"
            )
        if result.dtype.kind != self.dtype.kind:
            raise TypeError(f"the tensor holds {self.dtype}, but the result {result.dtype}")
        self._bind(result.astype(self.dtype)._node)
        self.requires_grad = result.requires_grad
        return self

    def __iadd__(self, other: TensorLike) -> Self:
        return self._update(_elementwise.add, other)

    def __isub__(self, other: TensorLike) -> Self:
        return self._update(_elementwise.sub, other)

    def __imul__(self, other: TensorLike) -> Self:
        return self._update(_elementwise.mul, other)

    def __itruediv__(self, other: TensorLike) -> Self:
        return self._update(_elementwise.div, other)


_OPERANDS: Any = (Tensor, np.ndarray, np.generic, int, float)


def wrap(node: Node, requires_grad: bool) -> Tensor:
    tensor = Tensor.__new__(Tensor)
    node.uses += 1
    tensor._node = node
    tensor._stores_grad = False
    tensor.requires_grad = requires_grad
    tensor.name = None
    return tensor


def alias(x: Tensor) -> Tensor:
    """The result of a function that changes nothing. `+=` on it must leave `x` alone."""
    return wrap(x._node, x.requires_grad)


def _restore(array: Array, requires_grad: bool, stores_grad: bool, name: str | None) -> Tensor:
    flags = {"requires_grad": requires_grad, "stores_grad": stores_grad}
    return Tensor(data=array, dtype=array.dtype, name=name, **flags)


def from_numpy(array: ArrayLike) -> Tensor:
    """The same as `Tensor(data=array)`."""
    return Tensor(data=array)


def to_numpy(tensor: Tensor) -> Array:
    """The same as `tensor.numpy()`."""
    return tensor.numpy()


# These modules need the class, and its methods need them.
from . import _elementwise, _indexing, _operation, _products, _reductions, _shaping  # noqa: E402
