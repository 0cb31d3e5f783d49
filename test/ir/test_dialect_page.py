"""docs/dialect.md says what the dialect's definitions do."""

import re
import subprocess
import sys

from conftest import ROOT

PAGE = ROOT / "docs/dialect.md"


def test_the_page_is_current():
    page = subprocess.check_output([sys.executable, ROOT / "scripts/dialect_doc.py"], text=True)
    assert PAGE.read_text() == page, "run: scripts/dialect_doc.py > docs/dialect.md"


def test_the_page_has_each_operation_once():
    sources = "".join(path.read_text() for path in (ROOT / "ir/ops").glob("*.td"))
    defined = re.findall(r'^def \w+Op\s+:\s+\w+<\s*"(\w+)"', sources, re.M)
    listed = re.findall(r"^(?:###|\|) `net\.(\w+)`", PAGE.read_text(), re.M)
    assert "matmul" in defined and sorted(listed) == sorted(defined)
