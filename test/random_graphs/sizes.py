"""A size is known by its value in each of a net's calls, so their arithmetic needs no algebra."""

import math
import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeAlias

CALLS = 3


@dataclass(frozen=True)
class Varying:
    """A size that is not the same in all calls."""

    values: tuple[int, ...]

    def __add__(self, other: "Size") -> "Size":
        return apply(operator.add, self, other)

    def __sub__(self, other: "Size") -> "Size":
        return apply(operator.sub, self, other)

    def __mul__(self, other: "Size") -> "Size":
        return apply(operator.mul, self, other)

    def __floordiv__(self, other: "Size") -> "Size":
        return apply(operator.floordiv, self, other)

    __radd__, __rmul__ = __add__, __mul__


Size: TypeAlias = int | Varying
Shape: TypeAlias = tuple[Size, ...]


def values_of(size: Size) -> tuple[int, ...]:
    return size.values if isinstance(size, Varying) else (size,) * CALLS


def size_of(values: Iterable[int]) -> Size:
    first, *others = values
    return Varying((first, *others)) if set(others) - {first} else first


def apply(function: Callable[..., int], *sizes: Size) -> Size:
    return size_of(function(*each) for each in zip(*map(values_of, sizes), strict=True))


def least(size: Size) -> int:
    return min(values_of(size))


def most(size: Size) -> int:
    return max(values_of(size))


def product(shape: Iterable[Size]) -> Size:
    return apply(lambda *sizes: math.prod(sizes), 1, *shape)


def in_call(shape: Shape, call: int) -> tuple[int, ...]:
    return tuple(values_of(size)[call] for size in shape)


def is_fixed(shape: Iterable[Size]) -> bool:
    return all(isinstance(size, int) for size in shape)


def replaced(shape: Shape, axis: int, *sizes: Size) -> Shape:
    axis %= len(shape)
    return (*shape[:axis], *sizes, *shape[axis + 1 :])


def broadcast(*shapes: Shape) -> Shape:
    """The shapes must fit each other."""
    rank = max(map(len, shapes))
    columns = zip(*((1,) * (rank - len(shape)) + shape for shape in shapes), strict=True)
    return tuple(apply(lambda *all: min(set(all) - {1}, default=1), *each) for each in columns)
