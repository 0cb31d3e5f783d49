"""Fuzzes the project's readers under AddressSanitizer and UBSan, and reports what fails."""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.tables import table
from fuzz import seeds
from fuzz.fuzzer import Fuzzer, build
from fuzz.seeds import TARGETS


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/fuzz", description=__doc__)
    add = parser.add_argument
    add("targets", nargs="*", metavar="TARGET", help=f"{', '.join(TARGETS)} (default: all)")
    add("--seconds", type=int, default=900, metavar="N", help="for each (default: %(default)s)")
    add("--jobs", type=int, default=1, metavar="N", help="processes (default: %(default)s)")
    add("--seeds", type=Path, metavar="FOLDER", help="also start from the models below it")
    options = parser.parse_args()

    for name in options.targets:
        if name not in TARGETS:
            parser.error(f"there is no target '{name}'; the targets are {', '.join(TARGETS)}")
    if options.seconds < 1 or options.jobs < 1:
        parser.error("--seconds and --jobs must be at least 1")
    if options.seeds and not options.seeds.is_dir():
        parser.error(f"{options.seeds} is not a folder")
    return options


def main() -> int:
    options = parse_options()
    targets = options.targets or TARGETS
    build(targets)
    fuzzers = list(map(Fuzzer, targets))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        seeds.write(seeds.own_seeds(), folder)
        if options.seeds:
            seeds.write(seeds.files_in(options.seeds), folder)
        for fuzzer in fuzzers:
            fuzzer.add_seeds(folder / fuzzer.target)

    rows, problems = [], []
    for fuzzer in fuzzers:
        print(f"{fuzzer.target}: fuzzing, with its log in {fuzzer.log}", file=sys.stderr)
        done = fuzzer.fuzz(options.seconds, options.jobs)
        faults = fuzzer.review_findings()
        problems += [f"{fuzzer.target}: {fault}\n  {report}" for fault, report in faults.items()]
        if not faults and (done.failures or not done.executions):
            cause = "failed, but no one input repeats that" if done.failures else "never started"
            problems.append(f"{fuzzer.target}: it {cause}\n  {fuzzer.log}")
        counts = {"executions": done.executions, "edges covered": done.edges}
        counts |= {"corpus": done.corpus, "faults": len(faults)}
        rows.append({"target": fuzzer.target} | {key: f"{n:,}" for key, n in counts.items()})
    print(table(rows))
    for problem in problems:
        print(problem)
    return 1 if problems else 0


sys.exit(main())
