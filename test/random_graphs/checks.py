"""Compares a case's library with ONNX Runtime, the evaluator and finite differences."""

import contextlib
import re
from dataclasses import replace

import numpy as np

from random_graphs.case import Case, Mode
from random_graphs.graph import BF16, F16, F32, F64, Array, Arrays, kind_of
from random_graphs.oracle import NOISE, Oracle, Spreads, Unanswered, distance
from random_graphs.sizes import in_call
from random_graphs.subject import Fault, Subject

COMPARISONS = {"Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual"}
# Their derivatives are taken from their results, as 1 - y^2 is.
SATURATING = {"GRU", "LSTM", "RNN", "Sigmoid", "Tanh"}


def check(subject: Subject, asks_oracle: bool = True) -> set[str]:
    """Raises a `Fault`, or gives what the case has been compared with."""
    case = subject.case
    feeds = [feed | _seeds(case, call) for call, feed in case.feeds.items()]
    verified = feeds[case.seed % len(feeds)]
    report = subject.compile_and_verify(verified)
    if report and not subject.library.exists():
        if not case.has_gradients or "has no derivative" not in report:
            raise Fault("a valid net is refused", report)
        forward = replace(case, mode=Mode.INFERENCE, flags=())
        return check(Subject(forward, subject.folder, subject.fence), asks_oracle)

    compared = {"the CUDA stand-ins" if case.mode == Mode.CUDA else "guard pages"}
    all_results = list(map(subject.run, feeds))
    if asks_oracle:
        with contextlib.suppress(Unanswered):
            oracle = Oracle(case)
            for feed, results in zip(case.feeds.values(), all_results, strict=True):
                _compare_with_oracle(oracle, feed, results)
            compared.add("ONNX Runtime")

    if report is None:
        compared.add("the evaluator")
    elif not _is_rounding(subject, verified, report):
        raise Fault("the evaluator differs", report[report.find("model.onnx: error") :])
    if case.mode == Mode.DIFFERENCES and case.has_gradients:
        pairs = zip(feeds, all_results, strict=True)
        if sum(_has_right_slope(subject, feed, results) for feed, results in pairs):
            compared.add("finite differences")
    return compared


def _seeds(case: Case, call: int) -> Arrays:
    """The gradients of the objectives."""
    if not case.has_gradients:
        return {}
    draws = np.random.default_rng(case.seed)
    return {
        f"{y.name}_grad": draws.standard_normal(in_call(y.shape, call)).astype(y.dtype)
        for y in case.objectives
    }


def _tolerance(want: Array) -> Array:
    if kind_of(want.dtype) != "f":
        return np.zeros(want.shape)
    size = np.nan_to_num(np.abs(want.astype(F64)), nan=0, posinf=0)
    usual = np.median(size) if size.size else 0
    return np.asarray(max(2e-5, 2 * NOISE[want.dtype]) * (size + usual) + 1e-6)


def _find_difference(results: Arrays, wanted: Arrays, moved: Spreads) -> Fault | None:
    for name, want in wanted.items():
        got, spread = results[name], moved[name]
        if got.dtype != want.dtype:
            return Fault("a result has the wrong type", f"{name} is {got.dtype}, not {want.dtype}")
        if spread is None:
            continue
        if got.shape != want.shape:
            return Fault("a result has the wrong sizes", f"{name} is {got.shape}, not {want.shape}")
        wrong = np.argwhere(distance(got, want) > _tolerance(want) + 4 * spread)
        if len(wrong):
            at = tuple(wrong[0].tolist())
            detail = f"{name}{list(at)} is {got[at]}, not {want[at]} ± {spread[at]:.1e}"
            return Fault("ONNX Runtime differs", f"{detail}; {len(wrong)} of {got.size} elements")
    return None


def _compare_with_oracle(oracle: Oracle, feed: Arrays, results: Arrays) -> None:
    wanted = oracle.run(feed)
    for moved in oracle.spreads(feed, wanted):
        if not (fault := _find_difference(results, wanted, moved)):
            return
    if oracle.narrows and any(node.operator in COMPARISONS for node in oracle.case.graph.walk()):
        raise Unanswered("it compares f64 that it has computed in f32")
    if fault:
        raise fault


def _is_rounding(subject: Subject, feed: Arrays, report: str) -> bool:
    """Whether a difference from the evaluator says nothing about the compiler."""
    case = subject.case
    is_backward = "_grad'" in report
    # A derivative such as 1 - y^2 leaves none of a half's digits.
    if is_backward and any(y.dtype in (F16, BF16) for n in case.graph.walk() for y in n.outputs):
        return True
    if is_backward and _is_saturated(case, report):
        return True
    if _is_touchy(case, feed) or (is_backward and _gradients_cancel(subject, feed)):
        return True
    # The oracle knows no gradients. A kink is hit by one input, and a fault by all.
    draws = np.random.default_rng(case.seed)
    nearby = {
        name: (x * draws.uniform(0.99, 1.01, x.shape)).astype(x.dtype) if x.dtype.kind == "f" else x
        for name, x in feed.items()
    }
    return is_backward and "kink" in report and subject.compile_and_verify(nearby) is None


def _is_saturated(case: Case, report: str) -> bool:
    """Whether the worst difference is what the last bits of a result near 1 do to a seed."""
    pair = re.search(r"has ([-+.e\d]+), and the evaluator ([-+.e\d]+);", report)
    nodes = (node for node in case.graph.walk() if node.operator in SATURATING)
    in_f32 = any(y.dtype == F32 for node in nodes for y in node.outputs)
    return bool(in_f32 and pair and abs(float(pair[1]) - float(pair[2])) < NOISE[F32])


def _gradients_cancel(subject: Subject, feed: Arrays) -> bool:
    """They are linear in their seeds, so what scaling those does beyond that is rounding."""
    case, scale = subject.case, 1.1
    seeds = {f"{y.name}_grad": feed[f"{y.name}_grad"] * scale for y in case.objectives}
    plain, scaled = subject.run(feed), subject.run(feed | seeds)
    for x in case.variables:
        a, b = (each[f"{x.name}_grad"].astype(F64) for each in (plain, scaled))
        # A tenth of the evaluator's tolerance.
        allowed = (1e-10 if x.dtype == F64 else 1e-4) * np.sqrt(np.mean(a * a)) if a.size else 0
        if (np.abs(b / scale - a) > allowed).any():
            return True
    return False


def _is_touchy(case: Case, feed: Arrays) -> bool:
    """Whether the net magnifies rounding errors so much that the evaluator can say nothing."""

    def noticeable(want: Array) -> Array:
        """The evaluator has no floor to its tolerance, so it sees what a cancellation leaves."""
        largest = np.nan_to_num(np.abs(want.astype(F64)), nan=0, posinf=0).max(initial=0)
        return np.minimum(2 * _tolerance(want), 0.1 * largest)

    try:
        own = {x.name: feed[x.name] for x in case.graph.inputs}
        oracle = Oracle(case)
        wanted = oracle.run(own)
        return any(
            spread is None or (spread > noticeable(wanted[name])).any()
            for moved in oracle.spreads(own, wanted)
            for name, spread in moved.items()
        )
    except Unanswered:
        return False


def _has_right_slope(subject: Subject, feed: Arrays, results: Arrays) -> bool:
    """Along a random direction. False if a kink or a jump is in the way."""
    case = subject.case
    draws = np.random.default_rng(case.seed + 1)
    direction = {x.name: draws.standard_normal(feed[x.name].shape) for x in case.variables}
    terms = [results[f"{name}_grad"] * step for name, step in direction.items()]
    slope, scale = sum(x.sum() for x in terms), np.sqrt(sum((x * x).sum() for x in terms))
    seeds = {y.name: feed[f"{y.name}_grad"] for y in case.objectives}
    size = np.sqrt(sum(((results[name] * seed) ** 2).sum() for name, seed in seeds.items()))

    def difference(step: float) -> float:
        moved = subject.run(feed | {name: feed[name] + step * x for name, x in direction.items()})
        changes = (((moved[name] - results[name]) * seed).sum() for name, seed in seeds.items())
        return float(sum(changes) / step)

    def tolerance(step: float) -> float:
        return float(1e-6 * scale + 1e-14 * (size + 1) / step)

    if not np.isfinite(size):
        return False
    ahead, behind = difference(1e-6), difference(-1e-6)
    if abs((ahead + behind) / 2 - slope) <= tolerance(1e-6):
        return True
    # Where the function is smooth, a shorter step gives the same slope, on both sides.
    nearer = [difference(1e-8), difference(-1e-8)]
    error = abs(sum(nearer) / 2 - slope)
    if error <= tolerance(1e-8):
        return True
    scatter = np.ptp([ahead, behind, *nearer])
    if not scatter < np.fmin(error / 4, 1e-2 * abs(ahead) + 1e-14 * (size + 1) / 1e-8):
        return False
    raise Fault("finite differences differ", f"the slope is {slope}, not {(ahead + behind) / 2}")
