"""No folder includes or links against the direction that docs/architecture.md gives."""

import re
from pathlib import Path

from conftest import ROOT

FRONTEND = {"ir", "frontend", "frontend/layers"}
IMPORTERS = {"frontend/onnx", "frontend/caffe2"}
# What each part may use beside itself. A file belongs to the innermost part that holds it.
ALLOWED = {
    "ir": set(),
    "runtime": set(),
    "passes": {"ir"},
    "codegen": {"ir", "runtime"},
    "frontend/layers": {"ir"},
    "frontend": FRONTEND,
    "frontend/onnx": FRONTEND,
    "frontend/caffe2": FRONTEND,
    # These alone know both importers.
    "frontend/Import.cpp": FRONTEND | IMPORTERS,
    "frontend/Summarize.cpp": FRONTEND | IMPORTERS,
    "frontend/CMakeLists.txt": FRONTEND | IMPORTERS,
    "tools/io": set(),
    "tools/npz": {"runtime", "tools/io"},
    "tools": {"ir", "runtime", "passes", "codegen", "frontend", "tools/io", "tools/npz"},
}
FOLDERS = {Path(part).parts[0] for part in ALLOWED}


def part_of(path):
    path = path.resolve().relative_to(ROOT)
    return next((str(p) for p in [path, *path.parents] if str(p) in ALLOWED), str(path))


def files(*patterns):
    paths = [p for name in FOLDERS for glob in patterns for p in (ROOT / name).rglob(glob)]
    return {path: path.read_text() for path in sorted(paths)}


def assert_allowed(uses):
    assert uses
    wrong = [
        f"{user.relative_to(ROOT)} uses {name}"
        for user, name, used in uses
        if part_of(used) not in ALLOWED[part_of(user)] | {part_of(user)}
    ]
    assert not wrong


def test_includes():
    sources = files("*.c", "*.cpp", "*.cu", "*.def", "*.h", "*.hpp", "*.td")
    # By folder, so that generated headers count too.
    assert_allowed(
        [
            (path, name, base / name)
            for path, text in sources.items()
            for name in re.findall(r'^\s*#?\s*include\s*["<](.*/.*)[">]', text, re.MULTILINE)
            for base in (path.parent, ROOT)
            if (base / name).parent.is_dir()
        ]
    )


def test_links():
    lists = files("CMakeLists.txt")
    folder_of = {
        target: path.parent
        for path, text in lists.items()
        for target in re.findall(r"(?:add|doppio)_library\(([\w-]+)", text)
    }
    assert_allowed(
        [
            (path, name, folder_of[name])
            for path, text in lists.items()
            for call in re.findall(r"(?:target_link_libraries|add_dependencies)\([^)]*", text)
            for name in call.split()
            if name in folder_of
        ]
    )
