"""Each builder's updates agree with its rule in NumPy."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pytest

from doppio import brew, optimizer, workspace
from doppio.model_helper import ModelHelper
from doppio.modeling.gradient_clipping import GradientClipping
from doppio.modeling.initializers import Initializer
from doppio.modeling.parameter_info import ParameterTags
from model_references import empty_workspace  # noqa: F401

START = np.array([[1.0, -2.0], [0.5, 3.0], [-1.5, 0.25]])
ROWS = [2, 0, 2]


def half_square(sparse: bool = False) -> ModelHelper:
    """A model whose gradient is its parameter, or some rows of it."""
    model = ModelHelper()
    fill = Initializer("GivenTensorFill", values=START.astype(np.float32))
    w = model.create_param("w", START.shape, fill, ParameterTags.WEIGHT)
    x = model.Gather([w, model.net.Const(ROWS)], "rows") if sparse else w
    model.AddGradientOperators([model.Scale(model.SumElements(model.Sqr(x)), scale=0.5)])
    return model


def train(model: ModelHelper, steps: int, injection: float | None = None) -> Any:
    workspace.RunNetOnce(model.param_init_net)
    if injection:
        optimizer.set_lr_injection(injection)
    workspace.CreateNet(model.net)
    workspace.RunNet(model.net, steps)
    return workspace.FetchBlob("w")


# Each rule maps the gradient, two moments and the step's number to the change and new moments.
def schedule(g: Any, a: Any, b: Any, n: int) -> Any:
    return 0.5 * 0.1 ** (n // 2) * g, a, b


def nesterov(g: Any, a: Any, b: Any, n: int) -> Any:
    new = 0.9 * a + 0.1 * g
    return 1.9 * new - 0.9 * a, new, b


def adagrad(g: Any, a: Any, b: Any, n: int) -> Any:
    return 0.1 * g / (np.sqrt(a + g * g) + 1e-4), a + g * g, b


def adadelta(g: Any, a: Any, b: Any, n: int) -> Any:
    a = 0.95 * a + 0.05 * g * g
    step = np.sqrt((b + 1e-4) / (a + 1e-4)) * g
    return step, a, 0.95 * b + 0.05 * step * step


def adam(g: Any, a: Any, b: Any, n: int) -> Any:
    a, b = 0.9 * a + 0.1 * g, 0.999 * b + 0.001 * g * g
    correction = np.sqrt(1 - 0.999 ** (n + 1)) / (1 - 0.9 ** (n + 1))
    return 0.1 * correction * a / (np.sqrt(b) + 1e-8), a, b


def rms_prop(g: Any, a: Any, b: Any, n: int) -> Any:
    a = 0.9 * a + 0.1 * g * g
    return 0.1 * g / np.sqrt(a + 1e-5), a, b


BUILDERS: dict[Any, Callable[[ModelHelper], object]] = {
    schedule: lambda m: optimizer.build_sgd(m, 0.5, policy="step", stepsize=2, gamma=0.1),
    nesterov: lambda m: optimizer.build_sgd(m, 0.1, momentum=0.9),
    adagrad: lambda m: optimizer.build_adagrad(m, 0.1),
    adadelta: lambda m: optimizer.build_adadelta(m, 1.0),
    adam: lambda m: optimizer.build_adam(m, 0.1),
    rms_prop: lambda m: optimizer.build_rms_prop(m, 0.1),
}
CASES = [(rule, False) for rule in BUILDERS] + [(r, True) for r in BUILDERS if r is not rms_prop]


@pytest.mark.parametrize(("rule", "sparse"), CASES)
def test_rule(rule: Any, sparse: bool) -> None:
    model = half_square(sparse)
    BUILDERS[rule](model)
    w, a, b = START.copy(), np.zeros_like(START), np.zeros_like(START)
    for n in range(1, 4):
        g = w.copy()
        for row in ROWS if sparse else range(len(w)):
            change, a[row], b[row] = rule(g[row], a[row], b[row], n)
            w[row] -= change
    np.testing.assert_allclose(train(model, 3), w, rtol=1e-4)


def test_decay_then_clipping_then_injection() -> None:
    model = half_square()
    optimizer.add_weight_decay(model, 0.5)
    optimizer.build_sgd(model, 0.1, max_gradient_norm=2.0, allow_lr_injection=True)
    np.testing.assert_allclose(
        train(model, 1, injection=3.0), START * (1 - 0.6 / np.linalg.norm(START)), rtol=1e-5
    )
    norm = workspace.FetchBlob("norm_clipped_grad_update/global_norm")
    assert norm == pytest.approx(1.5 * np.linalg.norm(START))


@pytest.mark.parametrize(
    ("add", "name"), [(optimizer.add_weight_decay, "wd_0_0"), (brew.add_weight_decay, "wd")]
)
def test_each_weight_decay_keeps_its_factor(add: Callable[..., None], name: str) -> None:
    optimizer.reset_optimizer_instance_count()
    model = half_square()
    add(model, 0.25)
    add(model, 0.5)
    train(model, 1)
    np.testing.assert_allclose(workspace.FetchBlob("w_grad"), 1.75 * START)
    assert workspace.FetchBlob(name) == 0.25


@pytest.mark.parametrize("shares_model", [True, False])
def test_each_optimizer_keeps_its_limit(shares_model: bool) -> None:
    optimizer.reset_optimizer_instance_count()
    model = half_square()
    other = model if shares_model else half_square()
    optimizer.build_sgd(model, 1.0, max_gradient_norm=1.0)
    optimizer.build_sgd(other, 0.0, max_gradient_norm=50.0)
    for net in (model.param_init_net, other.param_init_net, model.net):
        workspace.RunNetOnce(net)
    expected = START * (1 - 1 / np.linalg.norm(START))
    np.testing.assert_allclose(workspace.FetchBlob("w"), expected, rtol=1e-5)
    assert workspace.FetchBlob("norm_clipped_grad_update/clip_norm") == 1


def test_clipping_by_value() -> None:
    model = half_square()
    GradientClipping("by_value")(model.net, grad_map=model.param_to_grad)
    optimizer.build_sgd(model, 0.5)
    np.testing.assert_allclose(train(model, 1), START - 0.5 * START.clip(-1, 1))


def test_mistakes_are_named() -> None:
    with pytest.raises(RuntimeError, match="call AddGradientOperators"):
        optimizer.build_sgd(ModelHelper(), 0.1)
    with pytest.raises(ValueError, match="must not be negative"):
        optimizer.build_sgd(half_square(), -0.1)
    with pytest.raises(NotImplementedError, match="use_lr_adaption"):
        optimizer.build_adam(half_square(), 0.1, use_lr_adaption=True)
    with pytest.raises(ValueError, match="'w' is sparse"):
        optimizer.build_rms_prop(half_square(sparse=True), 0.1)


def test_an_optimizer_lists_what_a_checkpoint_needs() -> None:
    local, shared = optimizer.build_adam(half_square(), 0.1).get_auxiliary_parameters()
    assert (local, shared) == (["w_first_moment", "w_second_moment"], ["optimizer_iteration"])
