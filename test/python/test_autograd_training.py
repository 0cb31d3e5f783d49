"""Loops in doppio.autograd: what they compute, and how often they compile."""

import copy
import gc
import gzip
import re
import runpy
import sys

import numpy as np
import pytest

import doppio
from conftest import ROOT, call
from doppio import autograd as ag
from doppio._compiler import compile_count
from doppio.autograd._graph import Node

RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(8, 3)).astype("f"), RNG.normal(size=(8, 2)).astype("f")
EXAMPLE = ROOT / "examples/autograd/mlp.py"


@pytest.fixture(autouse=True)
def training():
    ag.set_random_seed(0)
    with ag.train_mode():
        yield


def weights(layer):
    return np.vstack([layer.W.numpy(), layer.b.numpy()]).astype("d")


def loss_and_gradient(w, rows=8):
    x = np.hstack([X[:rows], np.ones((rows, 1))])
    error = x @ w - Y[:rows]
    return (error**2).mean(), 2 * x.T @ error / error.size


@pytest.mark.parametrize(("reads", "most"), [("before", 2), ("after", 1), ("at the end", 1)])
def test_a_loop_reuses_its_program(reads, most):
    layer, optimizer, start = ag.Linear(3, 2), ag.SGD(), compile_count()
    w, losses, expected = weights(layer), [], []
    for step in range(30):
        rows, scale = 5 if step % 10 == 9 else 8, 1 + step / 30
        optimizer.lr = 0.1 / (1 + step)
        loss = scale * ag.mse_loss(layer(X[:rows]), Y[:rows])
        if reads == "before" and step % 7 == 0:
            loss.item()
        for parameter, gradient in ag.backward(loss):
            optimizer.update(parameter, gradient)
        if reads == "after" and step % 7 == 6:
            loss.item()
        losses.append(loss)
        value, slope = loss_and_gradient(w, rows)
        expected.append(scale * value)
        w -= optimizer.lr * scale * slope
    np.testing.assert_allclose([each.item() for each in losses], expected, rtol=1e-4)
    np.testing.assert_allclose(weights(layer), w, atol=1e-5)
    assert compile_count() - start <= most


def test_the_graph_does_not_grow():
    layer, total, counts, start = ag.Linear(3, 2), 0, [], compile_count()
    w, expected = weights(layer), 0
    for step in range(200):
        loss = ag.mse_loss(layer(X), Y)
        for parameter, gradient in ag.backward(loss):
            parameter -= 0.1 * gradient
        total = total + loss
        value, slope = loss_and_gradient(w)
        w, expected = w - 0.1 * slope, expected + value
        if step % 100 == 99:
            gc.collect()
            counts.append(sum(type(each) is Node for each in gc.get_objects()))
    assert counts[0] == counts[1]
    assert total.item() == pytest.approx(expected, rel=1e-4)
    assert compile_count() - start <= 2


def test_a_value_read_late_is_that_of_its_recording():
    layer, optimizer = ag.Linear(64, 128), ag.SGD()
    x = np.random.default_rng(1).normal(size=(4, 64)).astype("f")
    expected, early = x @ layer.W.numpy() + layer.b.numpy(), layer(x)
    for _ in range(6):
        optimizer(ag.square(layer(x)).mean())
    x[:] = 0
    np.testing.assert_allclose(early.numpy(), expected, atol=1e-5)
    with pytest.raises(RuntimeError, match="before a parameter was changed"):
        ag.backward(early.sum())


def test_dropout_has_one_mask():
    x, masks = ag.Tensor((200, 100), stores_grad=True).set_value(1), []
    for _ in range(2):
        y = ag.dropout(x, 0.2)
        masks.append(y.numpy())
        np.testing.assert_array_equal(ag.gradients(y.sum())[x].numpy(), masks[-1])
    assert set(np.unique(masks)) == {0, 1.25}
    first, second = (mask > 0 for mask in masks)
    assert first.mean() == pytest.approx(0.8, abs=0.01)
    assert (first & second).mean() == pytest.approx(0.64, abs=0.015)
    assert (first[:, 1:] & first[:, :-1]).mean() == pytest.approx(0.64, abs=0.015)


def nesterov(w, g, m, v, t):
    g = g + 0.1 * w
    m = 0.9 * m + g
    return w - 0.1 * (g + 0.9 * m), m, v


def adamw(w, g, m, v, t):
    m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g**2
    return w * 0.99 - 0.1 * m / (1 - 0.9**t) / (np.sqrt(v / (1 - 0.999**t)) + 1e-8), m, v


def rmsprop(w, g, m, v, t):
    v = 0.9 * v + 0.1 * g**2
    return w - 0.1 / t * g / (np.sqrt(v) + 1e-8), m, v


def adagrad(w, g, m, v, t):
    g = g + 0.1 * w
    v = v + g**2
    return w - 0.1 * g / (np.sqrt(v) + 1e-8), m, v


@pytest.mark.parametrize(
    ("optimizer", "rule"),
    [
        (ag.SGD(0.1, 0.9, weight_decay=0.1, nesterov=True), nesterov),
        (ag.AdamW(0.1, weight_decay=0.1), adamw),
        (ag.RMSProp(lambda updates: 0.1 / (1 + updates)), rmsprop),
        (ag.AdaGrad(0.1, weight_decay=0.1), adagrad),
    ],
)
def test_an_optimizer_follows_its_rule_across_a_checkpoint(optimizer, rule):
    layer, restored, start = ag.Linear(3, 2), copy.deepcopy(optimizer), compile_count()
    w, m, v = weights(layer), 0, 0
    for t in range(1, 7):
        if t == 4:
            states = optimizer.get_states(layer.get_params())
            layer, optimizer = copy.deepcopy(layer), restored
            optimizer.set_states(layer.get_params(), states)
        optimizer(ag.mse_loss(layer(X), Y))
        w, m, v = rule(w, loss_and_gradient(w)[1], m, v, t)
    np.testing.assert_allclose(weights(layer), w, atol=1e-5)
    assert compile_count() - start <= 1


def test_running_statistics():
    norm, optimizer, mean, start = ag.BatchNorm2d(), ag.SGD(0), 0, compile_count()
    for step in range(4):
        optimizer(ag.square(norm(X + step)).mean())
        mean = 0.9 * mean + 0.1 * (X + step).mean(0)
    assert compile_count() - start <= 1
    variance = 0.9**4 + (1 - 0.9**4) * X.var(0, ddof=1)
    np.testing.assert_allclose(norm.eval()(X), (X - mean) / np.sqrt(variance + 1e-5), atol=1e-5)


def test_statistics_that_were_computed_before_the_update():
    norm = ag.BatchNorm2d(3)
    y = norm(X)
    assert (y > 0).numpy().any()
    ag.SGD(1)(y.sum())
    np.testing.assert_allclose(norm.bias.numpy(), -8)
    np.testing.assert_allclose(norm.running_mean.numpy(), 0.1 * X.mean(0), atol=1e-6)


def test_forward_passes_in_training_reuse_their_programs():
    norm, start = ag.BatchNorm2d(3), compile_count()
    for _ in range(20):
        norm(X).numpy()
    np.testing.assert_allclose(norm.running_mean.numpy(), (1 - 0.9**20) * X.mean(0), atol=1e-6)
    assert compile_count() - start <= 2


def test_a_weight_may_be_shared_before_the_first_use():
    first, second, wrong = ag.Linear(3, 3), ag.Linear(3), ag.Linear(2)
    second.W = wrong.W = first.W
    assert len(ag.gradients(second(first(X)).sum())) == 3
    with pytest.raises(ValueError, match=r"W must have the shape \(3, 2\)"):
        wrong(X)


def test_a_result_is_no_leaf_after_its_step():
    layer = ag.Linear(3, 2)
    ag.SGD()(loss := ag.mse_loss(layer(X), Y))
    assert loss.creator.name.startswith("ReduceMean")
    assert isinstance(layer.W.creator, ag.Dummy)


def test_a_failed_step_changes_no_parameter():
    layer, optimizer = ag.Linear(3, 2), ag.SGD()
    before, labels = weights(layer), ag.Tensor(data=np.ones(8, "i"))
    with pytest.raises(doppio.RunError):
        optimizer(ag.softmax_cross_entropy(layer(X), labels + 1))
    np.testing.assert_array_equal(weights(layer), before)
    optimizer(ag.softmax_cross_entropy(layer(X), labels + 0))
    assert (weights(layer) != before).all()
    assert optimizer.get_states(layer.get_params())["W.updates"] == 1


def test_parameters_are_made_at_first_use_and_may_be_set_before():
    first, second = (ag.Sequential(ag.Linear(4), ag.relu, ag.BatchNorm2d()) for _ in range(2))
    assert first.get_params() == {}
    first.init_params(X)
    assert list(first.get_params()) == ["0.W", "0.b", "2.scale", "2.bias"]
    second.set_states(first.get_states())
    with ag.eval_mode():
        second(X)
    np.testing.assert_array_equal(second[0].W.numpy(), first[0].W.numpy())
    with pytest.raises(KeyError, match="no tensor '0.weight'"):
        second.set_params({"0.weight": X})


def test_an_exported_model_takes_any_batch(tmp_path):
    layer = ag.Linear(6, 2)
    ag.export(
        lambda x: ag.dropout(layer(x.reshape(len(x), 6))), tmp_path / "net.so", np.ones((1, 2, 3))
    )
    assert (tmp_path / "net.h").exists()
    x = np.random.default_rng(1).normal(size=(5, 2, 3)).astype("f")
    np.savez(tmp_path / "in.npz", input=x)
    call("doppio-run", "./net.so", "--inputs", "in.npz", "--outputs", "out.npz", cwd=tmp_path)
    expected = x.reshape(5, 6) @ layer.W.numpy() + layer.b.numpy()
    np.testing.assert_allclose(np.load(tmp_path / "out.npz")["output"], expected, atol=1e-5)
    with pytest.raises(ValueError, match="depend on batch"):
        ag.export(lambda x: x / len(x), tmp_path / "net.so", X)


def test_the_example_learns_with_two_programs(monkeypatch, capsys, tmp_path):
    """On noisy copies of ten random pictures, in Fashion-MNIST's format."""
    random = np.random.default_rng(0)
    pictures = random.integers(2, size=(10, 784), dtype=np.uint8) * 200
    for part, count in (("train", 1000), ("t10k", 100)):
        labels = random.integers(10, size=count, dtype=np.uint8)
        images = pictures[labels] + random.integers(50, size=(count, 784), dtype=np.uint8)
        for name, header, array in (("images-idx3", 16, images), ("labels-idx1", 8, labels)):
            content = gzip.compress(bytes(header) + array.tobytes(), compresslevel=0)
            (tmp_path / f"{part}-{name}-ubyte.gz").write_bytes(content)
    monkeypatch.setattr(sys, "argv", ["mlp.py", "--epochs", "2", "--data", str(tmp_path)])
    start = compile_count()
    runpy.run_path(str(EXAMPLE))
    assert float(re.findall(r"accuracy ([\d.]+)", capsys.readouterr().out)[-1]) > 0.95
    assert compile_count() - start <= 2


def test_two_optimizers_take_turns():
    """As in a GAN: the first model's result outlives an update of the second."""
    first, second = ag.Linear(3, 3), ag.Linear(3, 2)
    optimizers = {layer: ag.SGD(rate) for layer, rate in ((first, 0.1), (second, 0.2))}
    u, v, x = weights(first), weights(second), np.hstack([X, np.ones((8, 1))])
    for _ in range(4):
        hidden = first(X)
        optimizers[second](ag.mse_loss(second(hidden.detach()), Y))
        gradients = ag.gradients(ag.mse_loss(second(hidden), Y))
        for parameter in first.get_params().values():
            optimizers[first].update(parameter, gradients[parameter])
        h = np.hstack([x @ u, np.ones((8, 1))])
        v -= 0.2 * 2 * h.T @ (h @ v - Y) / Y.size
        u -= 0.1 * 2 * x.T @ (h @ v - Y) @ v[:3].T / Y.size
    np.testing.assert_allclose(weights(first), u, atol=1e-5)
    np.testing.assert_allclose(weights(second), v, atol=1e-5)
