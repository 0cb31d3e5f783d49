"""`doppio ops`, and the page that it writes."""

from conftest import ROOT

PAGE = ROOT / "docs" / "operators.md"


def test_the_page_is_current(doppio):
    page = doppio.call("doppio", "ops", "--markdown").stdout
    assert PAGE.read_text() == page, "run: doppio ops --markdown > docs/operators.md"


def rows_of(doppio, *flags):
    lines = doppio.call("doppio", "ops", *flags).stdout.splitlines()
    return {words[0]: words[1:] for words in map(str.split, lines) if words}


def test_rows(doppio):
    rows = rows_of(doppio, "--format", "onnx")
    assert rows["Relu"] == ["yes", "yes"]
    assert rows["Less"] == ["yes", "zero"]
    assert rows["ArgMax"] == ["yes", "refused"]
    assert rows["DeformConv"][:2] == ["limited", "yes"]
    assert "FC" not in rows


def test_formats(doppio):
    assert {"FC", "Gemm"} <= rows_of(doppio).keys()
    assert "Gemm" not in rows_of(doppio, "--format", "caffe2")
    doppio.call("doppio", "ops", "--format", "mlir", status=2)
