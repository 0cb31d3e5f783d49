"""Printed IR is readable, and with its weights compiles on to the same results."""

import re

import numpy as np
import pytest

from named_nets import CPU, STAGES, convolution, normal, perceptron, recurrence

FILES = [f"{number:02}-{stage}.mlir" for number, stage in enumerate(STAGES)]
TRAINING = ["--loss-fn", "mse", "--optimizer", "adamw", "--lr", "0.037", "--clip-norm", "0.1"]


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize(
    ("model", "flags", "shapes"),
    [
        (perceptron, [*TRAINING, "--freeze", "b1"], {"x": (3, 12), "targets": (3, 5)}),
        (convolution, [], {"x": (1, 32, 24, 24)}),
        (recurrence, ["--carry", "last=h", "--unroll", "2"], {"x": (5, 2, 4)}),
        (recurrence, ["--loss", "y", "--save", "states"], {"x": (5, 2, 4), "h": (1, 2, 6)}),
    ],
    ids=["training", "winograd", "carry", "loop-gradient"],
)
def test_every_stage_compiles_on_to_the_same_results(doppio, model, flags, shapes):
    folder = doppio.folder / "stages"
    inputs = {name: normal(*shape) for name, shape in shapes.items()}
    whole = doppio.compile(model(), *flags, "--dump-stages", folder, "--keep-weights")
    wanted = whole.run(inputs, repeat=3)
    assert names_in(folder) == FILES
    for file in FILES:
        np.testing.assert_equal(doppio.compile(folder / file).run(inputs, repeat=3), wanted, file)


def dumped(doppio, model, stage, *flags):
    return doppio.path_of(doppio.ir(model, stage, "--keep-weights", *flags))


def test_a_dump_brings_the_options_of_later_stages(doppio):
    plain = dumped(doppio, convolution(), "simplify", *CPU, "--no-winograd")
    assert "net.to_tiles" not in doppio.ir(plain, "layout")
    assert "net.to_tiles" in doppio.ir(dumped(doppio, convolution(), "simplify", *CPU), "layout")
    assert "net.to_tiles" not in doppio.call("doppio-opt", plain, "--stage-layout").stdout


def test_flags_may_be_repeated_or_changed_until_their_stage(doppio):
    changed = [flag.replace("0.037", "0.25") for flag in TRAINING]
    early = dumped(doppio, perceptron(), "autodiff", *TRAINING)
    assert '"optimizer.learning_rate" = dense<2.5' in doppio.ir(early, "update", *changed)
    late = dumped(doppio, perceptron(), "update", *TRAINING)
    assert '"optimizer.learning_rate" = dense<3.7' in doppio.ir(late, "unroll", *TRAINING)
    assert "past the stage 'update', so it is too late to change --lr" in doppio.refuses(
        late, *changed
    )


@pytest.mark.parametrize(
    ("stage", "flags"),
    [
        ("entries", ["--loss", "y"]),
        ("entries", ["--carry", "last=h"]),
        ("hoist", ["--save", "states"]),
        ("unroll", ["--unroll", "3"]),
        ("layout", ["--no-winograd"]),
        ("kernels", ["--keep-denormals"]),
    ],
)
def test_a_flag_that_comes_too_late_is_refused(doppio, stage, flags):
    message = doppio.refuses(dumped(doppio, recurrence(), stage), *flags)
    assert f"past the stage '{stage}', so it is too late to change {flags[0]}" in message


@pytest.mark.parametrize(
    ("stage", "recorded", "default"),
    [
        ("entries", "--seed=5", "--seed=0"),
        ("hoist", "--save=states", "--save=all"),
        ("unroll", "--unroll=3", "--unroll=auto"),
        ("layout", "--no-winograd", "--no-winograd=false"),
        ("kernels", "--keep-denormals", "--keep-denormals=false"),
    ],
)
def test_a_default_that_is_spelled_out_counts(doppio, stage, recorded, default):
    early, late = (dumped(doppio, recurrence(), last, recorded) for last in ["import", stage])
    assert doppio.ir(early, "import", default) == doppio.ir(recurrence(), "import")
    assert f"too late to change {default.split('=')[0]}" in doppio.refuses(late, default)


def test_flags_of_the_import_are_repeated_or_refused(doppio):
    gpu = dumped(doppio, perceptron(), "import", "--target=cuda", "--precision=tf32")
    doppio.ir(gpu, "simplify", "--target=cuda", "--precision=tf32")
    assert "another target" in doppio.refuses(gpu, "--target=cpu")
    for flag in ["--precision=f32", "--deterministic"]:
        assert "need --target cuda" in doppio.refuses(gpu, flag)
    cpu = dumped(doppio, perceptron(), "import", *CPU)
    doppio.ir(cpu, "simplify", "--target=cpu", "--triple=x86_64-linux-gnu")
    for flag in ["--triple=aarch64-linux-gnu", "--wide-vectors"]:
        assert "another CPU" in doppio.refuses(cpu, flag)
    np.savez(doppio.folder / "in.npz", x=0)
    refusal = doppio.refuses(cpu, "--inputs-like", doppio.folder / "in.npz")
    assert "--inputs-like does not apply" in refusal


def test_an_optimizer_cannot_be_added_to_gradients(doppio):
    gradients = dumped(doppio, perceptron(), "entries", "--loss-fn", "mse")
    assert "too late to change --optimizer" in doppio.refuses(gradients, *TRAINING)


@pytest.mark.parametrize("options", ["3", '{lr = "fast"}', '{save = "some"}', "{lunch = true}"])
def test_damaged_options_are_refused(doppio, options):
    module = f"module attributes {{net.options = {options}}} {{ func.func @run() {{ return }} }}"
    assert "net.options" in doppio.refuses(module)


def test_doppio_opt_hands_a_stage_back(doppio):
    before = dumped(doppio, perceptron(), "autodiff", *TRAINING)
    after = doppio.call("doppio-opt", before, "--stage-update").stdout
    inputs = {"x": normal(3, 12), "targets": normal(3, 5)}
    wanted = doppio.compile(perceptron(), *TRAINING).run(inputs, repeat=2)
    np.testing.assert_equal(doppio.compile(after).run(inputs, repeat=2), wanted)


def test_dumps_without_weights_are_narrow_and_parse_but_do_not_compile(doppio):
    folder = doppio.folder / "stages"
    doppio.ir(convolution(), "llvm", *CPU, "--dump-stages", folder)
    for file in FILES:
        doppio.call("doppio-opt", folder / file)
        assert "--keep-weights" in doppio.refuses(folder / file), file
    layout = (folder / "08-layout.mlir").read_text()
    assert "net.to_tiles" in layout and "loc(" not in layout
    assert max(len(line) for line in layout.splitlines() if "module" not in line) < 200


def test_ir_that_mlir_has_elided_is_refused(doppio):
    text = doppio.ir(convolution(), "layout", *CPU, "--mlir-elide-elementsattrs-if-larger=4")
    assert "--keep-weights" in doppio.refuses(text)


def test_sizes_have_their_names(doppio):
    assert '#net.sizes<"batch">' in doppio.ir(perceptron(), "fuse")


def test_dumps_stay_when_a_later_stage_fails(doppio):
    folder = doppio.folder / "a" / "b"
    flags = ["--loss-fn", "mse", "--optimizer", "sgd", "--beta1", "0.5", "--dump-stages", folder]
    assert "--beta1" in doppio.refuses(perceptron(), *flags)
    assert names_in(folder) == FILES[: STAGES.index("update")]


def test_each_cpu_has_a_folder(doppio):
    folder = doppio.folder / "stages"
    doppio.compile(perceptron(), *CPU, "--cpu", "x86-64-v2", "--dump-stages", folder)
    assert names_in(folder) == ["x86-64-v2", "x86-64-v3"]
    for cpu in folder.iterdir():
        assert names_in(cpu) == FILES
        assert f'name = "{cpu.name}"' in (cpu / FILES[0]).read_text()


def test_a_dump_does_not_replace_its_own_source(doppio):
    folder = doppio.folder / "stages"
    doppio.ir(perceptron(), "entries", "--keep-weights", "--dump-stages", folder)
    before = (folder / FILES[0]).read_text()
    doppio.ir(folder / FILES[0], "simplify", "--dump-stages", folder)
    assert names_in(folder) == FILES[:3] and (folder / FILES[0]).read_text() == before


def test_a_folder_that_cannot_be_made_is_an_error(doppio):
    file = doppio.path_of(perceptron())
    assert re.search("cannot (make|write)", doppio.refuses(file, "--dump-stages", file))


@pytest.mark.parametrize("flags", [[], ["--emit", "so"], ["--emit", "mlir"]])
def test_a_library_that_is_named_like_ir_gets_a_warning(doppio, flags):
    arguments = [doppio.path_of(perceptron()), "-o", doppio.folder / "net.mlir", *flags]
    message = doppio.call("doppio", "compile", *arguments).stderr
    assert ("did you mean --emit mlir?" in message) == (not flags)


def test_a_kernel_function_names_its_nodes(doppio):
    text = doppio.ir(perceptron(), "kernels")
    assert re.search(r"// hidden \(Gemm\), act \(Tanh\)\n  func.func", text)
    assert "\n  // no node" not in text
