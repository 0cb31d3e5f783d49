"""Guesses at result types, as text that the compiler reads, and made-up inputs for trial calls."""

import re
from collections.abc import Sequence

import numpy as np

from doppio._arrays import numpy_type
from doppio._errors import RunError
from doppio._operator_hook import Array
from doppio._types import element_name, type_text

#: DLPack's code and bits for each element type.
_ELEMENTS = {
    "bool": (6, 8),
    "bf16": (4, 16),
    **{f"f{bits}": (2, bits) for bits in (16, 32, 64)},
    **{f"{kind}{bits}": (code, bits) for code, kind in enumerate("iu") for bits in (8, 16, 32, 64)},
}


def _element(dtype: np.dtype[np.generic]) -> str:
    name = element_name(dtype)
    if name not in _ELEMENTS:
        raise RunError(
            f"a Python operator gave an array of {dtype}, but must give numbers or bools"
        )
    return name


def _split(text: str) -> tuple[str, list[str]]:
    """A size such as `min(a,b)` holds commas too."""
    element, _, rest = text[:-1].partition("[")
    sizes: list[str] = []
    for piece in rest.split(",") if rest else []:
        if sizes and sizes[-1].count("(") > sizes[-1].count(")"):
            sizes[-1] += "," + piece
        else:
            sizes.append(piece)
    return element, sizes


def _guess_size(size: int, axis: int, inputs: Sequence[Array]) -> str:
    places = [
        (own != axis, number, own)
        for number, array in enumerate(inputs)
        for own, length in enumerate(array.shape)
        if length == size and (size > 1 or own == axis)
    ]
    return "${1}.{2}".format(*min(places)) if places else str(size)


def result_types(inputs: Sequence[Array], results: Sequence[Array]) -> list[str]:
    """Takes a size that an input has too to follow that input, and any other to be fixed."""
    return [
        type_text(
            _element(result.dtype),
            [_guess_size(size, axis, inputs) for axis, size in enumerate(result.shape)],
        )
        for result in results
    ]


def open_type(result: Array) -> str:
    """Leaves the sizes to the operator, apart from the 1s, which may have to broadcast."""
    return type_text(_element(result.dtype), ["1" if size == 1 else "?" for size in result.shape])


def widen(guess: str, inputs: Sequence[Array], result: Array) -> str | None:
    """`guess`, with '?' for each size that it has wrong. None if its rank or element is wrong."""
    if guess.startswith("$"):
        model = inputs[int(guess[1:])]
        return guess if (model.dtype, model.shape) == (result.dtype, result.shape) else None
    element, sizes = _split(guess)
    if element != _element(result.dtype) or len(sizes) != result.ndim:
        return None

    def holds(size: str, length: int) -> bool:
        if not size.startswith("$"):
            return size == str(length)
        number, axis = map(int, size[1:].split("."))
        return bool(inputs[number].shape[axis] == length)

    return type_text(
        element,
        [
            size if holds(size, length) else "?"
            for size, length in zip(sizes, result.shape, strict=True)
        ],
    )


def made_up_inputs(message: str) -> list[Array]:
    """Arrays of the types that a compiler's message lists. Sizes that are not fixed all differ."""
    types = [_split(each) for each in re.findall(r"^  input '.*' +(\w+\[.*\])$", message, re.M)]
    taken = {int(size) for _, sizes in types for size in sizes if size.isdigit()}
    free = (length for length in range(3, 1 << 20) if length not in taken)
    lengths: dict[str, int] = {}
    random = np.random.default_rng(0)
    arrays = []
    for element, sizes in types:
        for size in sizes:
            if size not in lengths:
                lengths[size] = int(size) if size.isdigit() else next(free)
        shape = [lengths[size] for size in sizes]
        # These suit a logarithm and a probability, and 0 is an index into anything.
        values = random.uniform(0.1, 0.9, shape)
        arrays.append(np.array(values).astype(numpy_type(*_ELEMENTS[element])))
    return arrays
