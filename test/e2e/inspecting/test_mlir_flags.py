"""MLIR's own debugging flags, with `doppio compile`."""

import re

import pytest

from named_nets import convolution, perceptron


@pytest.fixture
def report(doppio):
    """What a compile writes to standard error."""

    def compile_with(*flags, model=convolution):
        path = doppio.path_of(model())
        return doppio.call("doppio", "compile", path, "-o", doppio.folder / "a.so", *flags).stderr

    return compile_with


def headings(text):
    return re.findall(r"IR Dump (Before|After) .*\((\S+)\) //", text)


def test_all_passes_print_without_weights(report):
    text = report("--mlir-print-ir-after-all")
    passes = [name for _, name in headings(text)]
    assert passes.index("winograd") < passes.index("end-of-layout") < passes.index("fuse")
    assert '"0x' not in text and "dialect_resources" not in text


def test_one_pass_prints(report):
    text = report("--mlir-print-ir-before=fuse", "--mlir-print-ir-after=fuse")
    assert headings(text) == [("Before", "fuse"), ("After", "fuse")]
    assert ["net.kernel" in dump for dump in text.split("IR Dump")[1:]] == [False, True]


def test_only_changes_print(report):
    text = report("--mlir-print-ir-after-all", "--mlir-print-ir-after-change", model=perceptron)
    assert ("After", "fuse") in headings(text) and ("After", "winograd") not in headings(text)


def test_weights_print_when_asked_for(report):
    assert "dialect_resources" in report("--mlir-print-ir-after=fuse", "--keep-weights")


def test_a_tree_has_a_file_for_each_pass_of_all_stages(report, tmp_path):
    count = len(headings(report("--mlir-print-ir-after=simplify")))
    report("--mlir-print-ir-after=simplify", f"--mlir-print-ir-tree-dir={tmp_path / 'tree'}")
    assert len(list((tmp_path / "tree").rglob("*simplify.mlir"))) == count > 5


def test_one_report_times_all_the_work(report):
    text = report("--mlir-timing", "--mlir-disable-threading")
    assert text.count("Execution time report") == 1
    assert re.search(r"import\n.*Winograd\n.*Fuse\n.*machine code\n", text, re.S)


def test_the_printer_takes_its_flags(doppio):
    assert '"net.kernel"(' in doppio.ir(perceptron(), "fuse", "--mlir-print-op-generic")
    flags = ["--mlir-print-debuginfo", "--mlir-print-local-scope"]
    assert 'loc("act"("Tanh"))' in doppio.ir(perceptron(), "fuse", *flags)
