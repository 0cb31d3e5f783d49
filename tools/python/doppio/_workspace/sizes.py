"""Which sizes of a net's inputs to leave open, once they have been seen to change."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

from doppio._types import type_text
from doppio._workspace.values import Array

Shapes: TypeAlias = tuple[tuple[int, ...], ...]

# A loop over a data set has full batches and a last one, and fixed sizes run faster.
_FIXED_VARIANTS = 2


def open_types(inputs: Mapping[str, Array], earlier: Sequence[Shapes]) -> dict[str, str] | None:
    """Types that fit `inputs` and leave open what has varied; None while few shapes are known.

    Sizes that have always been equal share a name. A size below 2 stays fixed, because it may
    decide how an operator broadcasts or squeezes.
    """
    if len(earlier) < _FIXED_VARIANTS:
        return None
    symbols: dict[tuple[int, ...], str] = {}
    types = {}
    for position, (name, array) in enumerate(inputs.items()):
        sizes = []
        for axis, size in enumerate(array.shape):
            history = (size, *(shapes[position][axis] for shapes in earlier))
            is_open = size > 1 and len(set(history)) > 1
            sizes.append(symbols.setdefault(history, f"n{len(symbols)}") if is_open else str(size))
        types[name] = type_text(array.dtype, sizes)
    return types if symbols else None
