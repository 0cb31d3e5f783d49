"""Compiles plans, and finds their programs again."""

from __future__ import annotations

import functools
import itertools
import math
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

import doppio
from doppio._types import type_text

from ._buffers import LARGE_BYTES, Buffers
from ._graph import Array, Node, Plan, Shape
from ._writer import Writer, instructions

# For each leaf, its sizes. A word is a size that is chosen at run time.
Pattern: TypeAlias = tuple[tuple[int | str, ...], ...]

_MOST_FAMILIES = 128
_MOST_PROGRAMS = 32
_MOST_SHAPES = 1024

_families: dict[object, Family] = {}
_uses = itertools.count()
_threads: int | None = None


def set_num_threads(count: int | None) -> None:
    """Sets the most threads that work on a program. `None` means one for each CPU."""
    global _threads
    if count is not None and count < 1:
        raise ValueError(f"the number of threads must be at least 1, but is {count}")
    if count != _threads:
        _threads = count
        _families.clear()


def callee_names(place: int) -> tuple[str, str]:
    """The tokens of a Python operator, and of its gradient."""
    return f"forward_{place}", f"backward_{place}"


class Program:
    """A plan, compiled for the sizes of one pattern."""

    def __init__(self, plan: Plan, pattern: Pattern, results: frozenset[int]) -> None:
        self.pattern = pattern
        self.results = results
        writer = Writer()
        names = [f"leaf_{index}" for index in range(len(plan.leaves))]
        writer.net.external_input.extend(names)
        blobs = writer.write(instructions(plan), names)
        self._places = sorted(results)
        self._running: list[Node] = []
        model = doppio.compile(
            writer.net,
            format="caffe2",
            inputs={
                name: type_text(node.dtype, sizes)
                for name, node, sizes in zip(names, plan.leaves, pattern, strict=True)
            },
            outputs=[writer("Copy", blobs[place]) for place in self._places],
            threads=_threads,
            operators=_operators(plan, self._running),
        )
        (self._entry,) = model.entries.values()
        self._buffers = {
            place: Buffers()
            for place in results
            if math.prod((node := plan.operations[place]).shape) * node.dtype.itemsize
            >= LARGE_BYTES
        }

    def run(self, plan: Plan) -> dict[int, Array]:
        out = {}
        for place in self._places:
            node, buffers = plan.operations[place], self._buffers.get(place)
            out[place] = (buffers.take if buffers else np.empty)(node.shape, node.dtype)
        self._running += plan.operations
        try:
            self._entry(*[node.value for node in plan.leaves], out=list(out.values()))
        finally:
            self._running.clear()
        return out


def _operators(plan: Plan, running: list[Node]) -> dict[str, Callable[..., Any]]:
    """Each calls the callee of the operation at its place in the plan that is `running`."""

    def call(place: int, method: str, *arrays: Array) -> Any:
        return getattr(running[place].callee, method)(*arrays)

    return {
        name: functools.partial(call, place, method)
        for place, node in enumerate(plan.operations)
        if node.callee is not None
        for name, method in zip(callee_names(place), ("forward", "backward"), strict=True)
    }


def _fits(pattern: Pattern, shapes: Sequence[Shape]) -> bool:
    """A size of 1 broadcasts where no other does, so only a program for that size takes it."""
    bound: dict[str, int] = {}
    return all(
        len(sizes) == len(shape)
        and all(
            size == given
            if isinstance(size, int)
            else given > 1 and bound.setdefault(size, given) == given
            for size, given in zip(sizes, shape, strict=True)
        )
        for sizes, shape in zip(pattern, shapes, strict=True)
    )


class Family:
    """The programs for the plans with one key."""

    def __init__(self, plan: Plan) -> None:
        readers = Counter(source for node in plan.operations for source in node.inputs)
        # For each operation that has a value: its place, and how often the plan reads it.
        self.readers = [
            (place, readers[node]) for place, node in enumerate(plan.operations) if not node.picks
        ]
        self.last_use = 0
        self._programs: list[Program] = []
        self._by_shapes: dict[tuple[Shape, ...], Program] = {}
        # Python operators are typed for the sizes that they were recorded with.
        self._takes_any_size = all(node.callee is None for node in plan.operations)

    def program(self, plan: Plan, results: Sequence[int]) -> Program:
        """One that gives at least these results."""
        shapes = tuple([node.shape for node in plan.leaves])
        program = self._by_shapes.get(shapes)
        if program is None or not program.results.issuperset(results):
            program = self._find(plan, shapes, frozenset(results))
            if len(self._by_shapes) == _MOST_SHAPES:
                self._by_shapes.clear()
            self._by_shapes[shapes] = program
        return program

    def _find(self, plan: Plan, shapes: tuple[Shape, ...], results: frozenset[int]) -> Program:
        known = next((each for each in self._programs if _fits(each.pattern, shapes)), None)
        if known is None:
            program = self._compile(plan, shapes, results)
        elif known.results >= results:
            return known
        else:
            program = Program(plan, known.pattern, known.results | results)
            self._programs.remove(known)
        self._programs = [program, *self._programs[: _MOST_PROGRAMS - 1]]
        self._by_shapes.clear()
        return program

    def _compile(self, plan: Plan, shapes: tuple[Shape, ...], results: frozenset[int]) -> Program:
        pattern = self._choose_pattern(plan.leaves) if self._takes_any_size else shapes
        if pattern != shapes:
            try:
                return Program(plan, pattern, results)
            except doppio.CompileError:
                # Some operator needs a fixed size. Any other fault is reported below.
                self._takes_any_size = False
        return Program(plan, shapes, results)

    def _choose_pattern(self, leaves: Sequence[Node]) -> Pattern:
        """The first size of the data is open, as is any that has been seen to vary."""
        earlier = [
            program.pattern
            for program in self._programs
            if all(
                sizes == node.shape if node.fixed else len(sizes) == len(node.shape)
                for node, sizes in zip(leaves, program.pattern, strict=True)
            )
        ]
        names: dict[int, str] = {}

        def choose(index: int, axis: int, size: int) -> int | str:
            varies = axis == 0 or any(each[index][axis] != size for each in earlier)
            if size > 1 and varies and not leaves[index].fixed:
                return names.setdefault(size, f"size{len(names)}")
            return size

        return tuple(
            tuple(choose(index, axis, size) for axis, size in enumerate(node.shape))
            for index, node in enumerate(leaves)
        )


def family_of(plan: Plan) -> Family:
    family = _families.get(plan.key)
    if family is None:
        if len(_families) == _MOST_FAMILIES:
            del _families[min(_families, key=lambda key: _families[key].last_use)]
        family = _families[plan.key] = Family(plan)
    family.last_use = next(_uses)
    return family
