"""Runs the Python in the README and the manual: each page's blocks in order, as one script."""

import re
import subprocess
import sys
import textwrap

import pytest

from conftest import ROOT

BLOCK = re.compile(r"^ *```(?:python|py)\b.*\n((?:.*\n)*?) *```$", re.MULTILINE)


def script_of(text):
    """The blocks' lines keep their numbers, so that a traceback points into the page."""
    script = ""
    for block in BLOCK.finditer(text):
        script += "\n" * (text.count("\n", 0, block.start(1)) - script.count("\n"))
        script += textwrap.dedent(block[1])
    return script


PAGES = [
    page
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")))
    if BLOCK.search(page.read_text())
]


def test_blocks_keep_their_lines():
    page = "Text\n```python\na\n```\n```sh\nb\n```\n- Item\n  ```python\n  c\n  ```\n"
    assert script_of(page) == "\n\na\n\n\n\n\n\n\nc\n"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, tmp_path):
    script = tmp_path / page.name
    script.write_text(script_of(page.read_text()))
    done = subprocess.run(
        [sys.executable, script], cwd=tmp_path, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stderr
