"""Runs clang-tidy on the given sources, skipping those that have passed before as they are now.

Headers are checked as part of the files that include them. Run scripts/build first.
"""

import functools
import hashlib
import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("DOPPIO_BUILD", ROOT / "build")).resolve()
LLVM_BIN = Path(os.environ.get("DOPPIO_LLVM_ROOT", "/usr/lib/llvm-22")) / "bin"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "doppio/clang-tidy"
JOBS = len(os.sched_getaffinity(0))
CUDA_FOLDERS = [ROOT / "runtime/cuda", ROOT / "test/cuda"]  # A build may leave them out.
EXAMPLE_INPUTS = {"life": "board:f32[1,1,h,w]", "fashion-mnist": "images:f32[batch,1,28,28]"}

Commands = dict[Path, list[str]]


def without_output(command: list[str]) -> list[str]:
    at = command.index("-o")
    return command[:at] + command[at + 2 :]


def without_precompiled_header(command: list[str]) -> list[str]:
    """Includes the header's source instead, whose content is the same in every checkout."""
    if "-include-pch" not in command:
        return command
    at = command.index("-include-pch")
    source = command[at + 2].removesuffix(".pch")
    return [*command[:at], "-include", "-Xclang", source, *command[at + 3 :]]


def example_command(source: Path) -> list[str]:
    """An example in examples/NAME includes NAME.h, which doppio writes along with the library."""
    folder, library = source.parent, BUILD / "lint" / f"{source.parent.name}.so"
    library.parent.mkdir(exist_ok=True)
    files: list[str | Path] = [
        folder / "net.pbtxt",
        "--init",
        folder / "weights.pbtxt",
        "-o",
        library,
    ]
    flags = ["--input", EXAMPLE_INPUTS[folder.name]]
    subprocess.run([BUILD / "bin/doppio", "compile", *files, *flags], check=True)
    language = ["-std=c11", "-D_GNU_SOURCE"] if source.suffix == ".c" else ["-std=c++17"]
    includes = [f"-isystem{library.parent}", f"-I{ROOT}/runtime/include"]
    return [str(LLVM_BIN / "clang"), *language, *includes, "-c", str(source)]


def find_cuda_headers() -> str | None:
    """Those that the build uses, if it has the CUDA target."""
    note = BUILD / "cuda-root.txt"
    root = note.read_text() if note.exists() else ""
    return f"{root}/include" if root else None


def find_commands(sources: Iterable[Path]) -> Commands:
    """CMake's database lacks the C files: the runtime, the examples and the tests' programs."""
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    known = {Path(entry["file"]).resolve(): entry["command"] for entry in entries}
    cuda_headers = find_cuda_headers()
    commands = {}
    for source in sources:
        in_cuda_folder = any(source.is_relative_to(folder) for folder in CUDA_FOLDERS)
        if in_cuda_folder and not cuda_headers:
            continue
        if source in known:
            commands[source] = without_output(shlex.split(known[source]))
        elif source.is_relative_to(ROOT / "examples"):
            commands[source] = example_command(source)
        elif source.suffix == ".c":
            flags = ["-std=c11", "-D_GNU_SOURCE", f"-I{ROOT}"]
            if source.is_relative_to(ROOT / "runtime/cuda"):
                flags.append(f"-isystem{cuda_headers}")
            commands[source] = [str(LLVM_BIN / "clang"), *flags, "-c", str(source)]
        elif source.suffix not in (".h", ".hpp") and not in_cuda_folder:
            sys.exit(f"{source}: error: no CMake target builds this file")
    return commands


def find_includes(commands: Commands) -> dict[Path, list[str]]:
    """All that each source reads, itself included. One that cannot be scanned is left out."""
    entries = [
        {"directory": str(BUILD), "file": str(file), "arguments": without_precompiled_header(words)}
        for file, words in commands.items()
    ]
    with tempfile.NamedTemporaryFile("w", suffix=".json") as database:
        json.dump(entries, database)
        database.flush()
        scanner = str(LLVM_BIN / "clang-scan-deps")
        scan = [scanner, "-compilation-database", database.name, "-j", str(JOBS)]
        rules = subprocess.run(scan, stdout=subprocess.PIPE, text=True, check=False).stdout
    prerequisites = (shlex.split(rule)[1:] for rule in rules.replace("\\\n", "").splitlines())
    return {Path(files[0]): files for files in prerequisites if files}


def portable_digest(content: bytes) -> str:
    """The same in a checkout in any other folder."""
    content = content.replace(bytes(BUILD), b"<build>").replace(bytes(ROOT), b"<root>")
    return hashlib.sha256(content).hexdigest()


@functools.cache
def file_digest(path: str | Path) -> str:
    return portable_digest((BUILD / path).read_bytes())


def cache_entry(source: Path, command: list[str], includes: list[str]) -> Path:
    folders = [folder for folder in source.parents if folder.is_relative_to(ROOT)]
    settings = [path for folder in folders if (path := folder / ".clang-tidy").exists()]
    files = [LLVM_BIN / "clang-tidy", *settings, *includes]
    return CACHE / portable_digest(json.dumps([command, *map(file_digest, files)]).encode())


def check(source: Path, command: list[str], entry: Path | None) -> bool:
    flags = [word for word in command[1:] if word not in ("-c", str(source))]
    tidy = [str(LLVM_BIN / "clang-tidy"), "--quiet", str(source), "--", *flags]
    done = subprocess.run(tidy, cwd=BUILD, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        print(done.stdout or done.stderr, end="", flush=True)
    elif entry:
        entry.touch()
    return done.returncode == 0


def main() -> int:
    commands = find_commands(Path(name).resolve() for name in sys.argv[1:])
    entries = {
        source: cache_entry(source, commands[source], includes)
        for source, includes in find_includes(commands).items()
    }
    stale = [source for source in commands if not (source in entries and entries[source].exists())]

    CACHE.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(JOBS) as pool:
        passed = list(pool.map(lambda file: check(file, commands[file], entries.get(file)), stale))
    print(
        f"clang-tidy: {len(commands) - len(stale)} files unchanged, {len(stale)} checked,"
        f" {passed.count(False)} with findings"
    )
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
