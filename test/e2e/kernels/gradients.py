"""Nets with branches, loops and gradients, which are compared with finite differences."""

import numpy as np

from primitives import Net, Value, _sizes_text, size

STEP = 1e-6


def _names(values):
    return ", ".join(f"%{x.name}" for x in values)


def _types(values):
    return ", ".join(x.type for x in values)


def _typed(values):
    return f"{_names(values)} : {_types(values)}"


class Program(Net):
    """Its results are those of its cases, and their gradients."""

    def __init__(self, dtype="float64"):
        super().__init__()
        self.dtype, self.cases = np.dtype(dtype), []

    def real(self, *shape, low=-1.0, high=1.0):
        """An input that is almost surely at no tie or kink."""
        x = self.input(*shape, dtype=self.dtype)
        x.compute = lambda: self.random.uniform(low, high, self._now(shape))
        return x

    def floats(self, numbers):
        return self.given(np.array(numbers, self.dtype))

    def sizes(self, expression):
        text = f"sizes {_sizes_text([expression])}"
        return self._add(text, (), [], lambda: self._now([expression])[0], "int64", False)

    def _region(self, build):
        """Returns its values, what it yields, and what it uses from around it."""
        around, self.values = self.values, []
        yielded = build()
        values, self.values = self.values, around
        used = [x for value in values for x in value.operands] + yielded
        return values, yielded, [x for x in dict.fromkeys(used) if x not in values]

    def _block(self, values, yielded):
        return "\n".join([*self._lines(values), f"  net.yield {_typed(yielded)}"])

    def _add_several(self, specs, operands, compute):
        """The first has the text, and computes all."""
        arrays = []

        def first(*given):
            arrays[:] = compute(dict(zip(operands, given, strict=True)))
            return arrays[0]

        name = f"v{next(self.numbers)}"
        results = [
            Value(f"{name}_{i}", dtype, list(shape), "", operands, lambda *_, i=i: arrays[i])
            for i, (dtype, shape) in enumerate(specs)
        ]
        results[0].compute = first
        self.values += results
        return results

    def _lines(self, values):
        heads = [i for i, value in enumerate(values) if value.text]
        spans = zip(heads, [*heads[1:], len(values)], strict=False)
        return [f"  {_names(values[start:end])} = {values[start].text}" for start, end in spans]

    def _fresh(self, shape, axis, bound):
        bound.append(f"s{next(self.numbers)}")
        return [*shape[:axis], bound[-1], *shape[axis + 1 :]]

    def _bind(self, values, arrays, bound):
        for value, array in zip(values, arrays, strict=True):
            pairs = zip(value.shape, np.shape(array), strict=True)
            self.symbols |= {name: extent for name, extent in pairs if name in bound}

    def branch(self, condition, on_true, on_false):
        """The two sides may differ in their first size."""
        sides, bound = [self._region(on_true), self._region(on_false)], []
        specs = [
            (a.dtype, a.shape if a.shape == b.shape else self._fresh(a.shape, 0, bound))
            for a, b in zip(sides[0][1], sides[1][1], strict=True)
        ]

        def compute(arrays):
            values, yielded, _ = sides[0 if arrays[condition] else 1]
            self._evaluate(values, arrays)
            self._bind(results, [arrays[y] for y in yielded], bound)
            return [arrays[y] for y in yielded]

        results = self._add_several(specs, (condition, *sides[0][2], *sides[1][2]), compute)
        results[0].text = (
            f"net.if %{condition.name} binds [{_sizes_text(bound)[1:-1]}] : (tensor<i1>) -> "
            f"({_types(results)}) {{\n{self._block(*sides[0][:2])}\n"
            f"}} else {{\n{self._block(*sides[1][:2])}\n}}"
        )
        return results

    def loop(self, count, initial, body, reverse=False, conditional=False, grows=()):
        """`body` takes the turn and the carried values, and returns the next ones and the pieces.

        The carried values whose numbers are in `grows` may change their first size.
        """
        turn, bound = f"t{next(self.numbers)}", []
        trips = f"trips_{turn}" if conditional else count

        def carried_specs():
            for i, x in enumerate(initial):
                yield x.dtype, self._fresh(x.shape, 0, bound) if i in grows else x.shape

        carried = [Value(f"{turn}_{i}", *spec) for i, spec in enumerate(carried_specs())]
        values, yielded, used = self._region(lambda: body(turn, *carried))
        pieces, specs = yielded[len(initial) :], list(carried_specs())
        for piece in pieces:
            rows, *rest = piece.shape
            if any(name in str(rows) for name in [turn, *bound]):
                specs.append((piece.dtype, self._fresh(piece.shape, 0, bound)))
            else:
                specs.append((piece.dtype, [size("{} * {}", trips, rows), *rest]))

        def compute(arrays):
            state, turns = [arrays[x] for x in initial], []
            order = -1 if reverse else 1
            for number in range(*self._now([count]))[::order]:
                self.symbols[turn] = number
                if conditional and not state[0]:
                    break
                self._bind(carried, state, bound)
                self._evaluate(values, arrays := arrays | dict(zip(carried, state, strict=True)))
                state = [arrays[y] for y in yielded[: len(initial)]]
                turns.append([arrays[piece] for piece in pieces])
            self.symbols[f"trips_{turn}"] = len(turns)
            for i, piece in enumerate(pieces):
                empty = np.empty([0, *self._now(piece.shape[1:])])
                state.append(np.concatenate([empty, *(each[i] for each in turns[::order])]))
            self._bind(results, state, bound)
            return state

        results = self._add_several(
            specs, (*initial, *(x for x in used if x not in carried)), compute
        )
        arguments = ", ".join(f"%{x.name}: {x.type}" for x in carried)
        condition = f'while "{trips}"' if conditional else ""
        results[0].text = (
            f'net.loop {"reversed" * reverse} "{turn}" to {_sizes_text([count])} {condition} '
            f"carry({_names(initial)}) binds [{_sizes_text(bound)[1:-1]}] : ({_types(initial)}) -> "
            f"({_types(results)}) {{\n^bb0({arguments}):\n{self._block(values, yielded)}\n}}"
        )
        return results

    def row(self, x, number):
        return self.slice(
            x, [number] + [0] * (len(x.shape) - 1), [1] * len(x.shape), [1, *x.shape[1:]]
        )

    def total(self, x):
        return self.reshape(self.reduce("sum", x, range(len(x.shape))), [])

    def gradient(self, ys, seeds, xs):
        """NumPy has no value for these."""
        results = self._add_several([(x.dtype, x.shape) for x in xs], (*ys, *seeds, *xs), None)
        results[
            0
        ].text = (
            f"net.grad of({_typed(ys)}) seeds({_typed(seeds)}) wrt({_typed(xs)}) -> {_types(xs)}"
        )
        return results

    def sources(self, ys):
        found, pending = set(), list(ys)
        while pending:
            if (value := pending.pop()) not in found:
                found.add(value)
                pending += value.operands
        return [x for x in self.inputs if x in found and x.dtype.kind == "f"]

    def case(self, label, *ys):
        """Differentiates `ys` with respect to all float inputs that they come from.

        A seed's size may be one that data decides, so it is computed from the positions.
        """
        xs, seeds = self.sources(ys), []
        for y in ys:
            positions = self.iota(size(" * ".join(["1"] + ["{}"] * len(y.shape)), *y.shape))
            seed = self.map(
                "rem", self.map("mul", self.map("add", positions, len(seeds) + 1), 37), 101
            )
            seeds.append(self.reshape(self.map("sub", self.convert(seed, y.dtype), 49.5), y.shape))
        self.cases.append((label, ys, xs, self.gradient(ys, seeds, xs)))

    def results(self):
        listed = [x for _, ys, _, dxs in self.cases for x in (*ys, *dxs)]
        return list(dict.fromkeys(listed + self.kept))

    def draw_inputs(self, symbols):
        self.symbols = dict(symbols)
        return {x.name: array for x, array in self._evaluate(self.inputs, {}).items()}

    def forward_errors(self, inputs, results):
        wanted = [value for value in self.values if "net.grad" in value.text]
        for value in self.values:
            if any(value.operands == w.operands or w in value.operands for w in wanted):
                wanted.append(value)
        arrays = {x: inputs[x.name] for x in self.inputs}
        self._evaluate([value for value in self.values if value not in wanted], arrays)
        for label, ys, _, _ in self.cases:
            for y in ys:
                got, want = results[y.name], arrays[y]
                if got.shape != want.shape or not np.allclose(got, want, 1e-9, 1e-9):
                    yield f"{label}: the result is {got}, not {want}"

    def gradient_errors(self, library, inputs, results):
        """Compares along one random direction, which any wrong element spoils."""
        floats = [x.name for x in self.inputs if x.dtype.kind == "f"]
        direction = {name: self.random.uniform(-1, 1, inputs[name].shape) for name in floats}
        ahead, behind = (
            library.run(inputs | {name: inputs[name] + step * direction[name] for name in floats})
            for step in [STEP, -STEP]
        )
        for label, ys, xs, dxs in self.cases:
            terms = []
            for number, y in enumerate(ys):
                change = (ahead[y.name] - behind[y.name]).ravel() / (2 * STEP)
                terms.append(change * ((np.arange(change.size) + number + 1) * 37 % 101 - 49.5))
            want = np.concatenate(terms)
            pairs = zip(xs, dxs, strict=True)
            got = sum(np.sum(results[dx.name] * direction[x.name]) for x, dx in pairs)
            if not abs(got - want.sum()) <= 1e-6 * (1 + np.linalg.norm(want)):
                yield f"{label}: the slope is {got}, not {want.sum()}"

    def check_gradients(self, doppio, *all_symbols, flags=(), forward=False):
        library = doppio.compile(self.text(), *flags)
        for symbols in all_symbols or [{}]:
            inputs = self.draw_inputs(symbols)
            results = library.run(inputs, repeat=2)
            wrong = list(self.gradient_errors(library, inputs, results))
            wrong += self.forward_errors(inputs, results) if forward else []
            assert not wrong, "\n".join([f"at {symbols}:", *wrong])
