"""One target's program, with its corpus and its findings."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from fuzz import cases
from fuzz.cases import ROOT

BUILD = ROOT / "build-fuzz"
LLVM_ROOT = Path(os.environ.get("DOPPIO_LLVM_ROOT", "/usr/lib/llvm-22"))
# The instrumented code is some ten times slower than the compiler, and holds freed memory back.
LIMITS = ["-timeout=30", "-rss_limit_mb=4096", "-malloc_limit_mb=2048", "-report_slow_units=30"]
# The sources whose string literals are a target's dictionary.
VOCABULARY = {
    "onnx": ["frontend/onnx/**/*.cpp"],
    "caffe2": ["frontend/caffe2/**/*.cpp"],
    "npz": ["tools/npz/Npy.cpp"],
    "checkpoint": ["runtime/checkpoint*", "frontend/Weights.cpp"],
    "types": ["ir/SizeSyntax.cpp", "ir/Element.cpp"],
}


def build(targets: list[str]) -> None:
    options = ["-DDOPPIO_FUZZ=ON", f"-DDOPPIO_LLVM_ROOT={LLVM_ROOT}"]
    if not (BUILD / "build.ninja").exists():
        subprocess.run(
            ["cmake", "-GNinja", "-S", ROOT, "-B", BUILD, *options], stdout=2, check=True
        )
    programs = [f"fuzz-{target}" for target in targets]
    subprocess.run(["cmake", "--build", BUILD, "--target", *programs], stdout=2, check=True)


@dataclass
class Progress:
    executions: int = 0
    edges: int = 0
    corpus: int = 0
    failures: int = 0


class Fuzzer:
    def __init__(self, target: str) -> None:
        self.target = target
        self.corpus = BUILD / "corpus" / target
        self.findings = BUILD / "findings" / target
        self.log = BUILD / f"{target}.log"
        for folder in self.corpus, self.findings:
            folder.mkdir(parents=True, exist_ok=True)

    def _start(self, scratch: str, *arguments: object) -> subprocess.Popen[str]:
        """A program that crashes leaves its temporary files, so they go to `scratch`."""
        command = [BUILD / f"test/fuzz/fuzz-{self.target}", *LIMITS, *arguments]
        # The shared context grows, which libFuzzer would take for a leak and look into each time.
        # LeakSanitizer still looks at the end of each process.
        command += ["-detect_leaks=0", f"-artifact_prefix={self.findings}/"]
        tools = {"TMPDIR": scratch, "ASAN_SYMBOLIZER_PATH": str(LLVM_ROOT / "bin/llvm-symbolizer")}
        return subprocess.Popen(
            list(map(str, command)),
            env=os.environ | tools,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
        )

    def _run(self, *arguments: object) -> tuple[int, str]:
        with tempfile.TemporaryDirectory() as scratch, self._start(scratch, *arguments) as process:
            output = process.communicate()[1]
        return process.returncode, output

    def add_seeds(self, folder: Path) -> None:
        """Those that reach new code join the corpus. Each is tried once."""
        record = BUILD / f"{self.target}.seeds"
        tried = set(record.read_text().split()) if record.exists() else set()
        for name in tried:
            (folder / name).unlink(missing_ok=True)
        if fresh := {path.name for path in folder.iterdir()}:
            print(f"{self.target}: trying {len(fresh)} new seeds", file=sys.stderr)
            status, output = self._run("-merge=1", self.corpus, folder)
            if status != 0:
                sys.exit(f"{output}error: the seeds of {self.target} cannot be merged")
            record.write_text("\n".join(tried | fresh))

    def _dictionary(self) -> str:
        files = (path for pattern in VOCABULARY[self.target] for path in ROOT.glob(pattern))
        text = "".join(path.read_text() for path in files)
        return "\n".join(sorted(set(re.findall(r'"[\w:(/]{1,40}"', text, re.ASCII))))

    def fuzz(self, seconds: int, jobs: int) -> Progress:
        """Goes on after each finding."""
        progress = Progress()
        line_form = r"#(\d+): cov: (\d+) ft: \d+ corp: (\d+) .* oom/timeout/crash: (\S+)"
        with tempfile.TemporaryDirectory() as scratch, self.log.open("w", buffering=1) as log:
            dictionary = Path(scratch, "dictionary")
            dictionary.write_text(self._dictionary())
            flags = [f"-fork={jobs}", f"-max_total_time={seconds}", f"-dict={dictionary}"]
            flags += ["-ignore_crashes=1", "-ignore_timeouts=1", "-ignore_ooms=1", "-max_len=8192"]
            with self._start(scratch, *flags, self.corpus) as process:
                for line in process.stderr or []:
                    log.write(line)
                    if match := re.match(line_form, line):
                        failures = sum(map(int, match[4].split("/")))
                        progress = Progress(int(match[1]), int(match[2]), int(match[3]), failures)
        return progress

    def review_findings(self) -> dict[str, Path]:
        """The report of the smallest input for each fault. An input that no longer fails joins the
        corpus."""
        for stale in self.findings.glob("*.txt"):
            stale.unlink()
        faults: dict[str, Path] = {}
        for path in sorted(self.findings.iterdir(), key=lambda path: path.stat().st_size):
            status, output = self._run(path)
            if status == 0:
                shutil.move(path, self.corpus / path.name.rpartition("-")[2])
                continue
            if self.target in ("onnx", "caffe2"):
                output += cases.as_text(self.target, path.read_bytes())
            path.with_suffix(".txt").write_text(output)
            faults.setdefault(_describe(output), path.with_suffix(".txt"))
        return faults


def _describe(report: str) -> str:
    """The kind of fault and the place in the project's code, without the input's own numbers."""
    kind = re.search(r"finding: .*|runtime error: .*|Assertion .*|ERROR: \w+: [a-zA-Z -]+", report)
    place = re.search(r"\b(?:frontend|ir|runtime|tools)/[\w/]+\.(?:c|cpp):\d+", report)
    words = re.sub(r"0x\w+|-?\d+", "N", kind[0][:160]) if kind else "it fails"
    return f"{words.strip()} ({place[0]})" if place else words
