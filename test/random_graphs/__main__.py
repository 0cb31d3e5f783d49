"""Compiles seeded random nets, and compares each library with ONNX Runtime, the evaluator and
finite differences. A net that fails is shrunk."""

import argparse
import collections
import os
import sys
import tempfile
from pathlib import Path

from conftest import BUILD
from random_graphs.trial import Trials


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/check-random", description=__doc__)
    add = parser.add_argument
    add("seeds", nargs="*", type=int, metavar="SEED", help="only these")
    add("--count", type=int, default=20_000, metavar="N", help="(default: %(default)s)")
    add("--first", type=int, default=0, metavar="SEED", help="(default: %(default)s)")
    add("--jobs", type=int, default=len(os.sched_getaffinity(0)), metavar="N", help="processes")
    add("--no-shrink", action="store_true", help="only name the seeds that fail")
    options = parser.parse_args()
    if options.count < 1 or options.jobs < 1 or min([options.first, *options.seeds]) < 0:
        parser.error("--count and --jobs must be at least 1, and no seed is negative")
    return options


def main() -> int:
    options = parse_options()
    seeds = options.seeds or range(options.first, options.first + options.count)
    compared: collections.Counter[str] = collections.Counter()
    failures = 0
    with tempfile.TemporaryDirectory() as scratch:
        trials = Trials(Path(scratch), None if options.no_shrink else BUILD / "random-findings")
        for done, outcome in enumerate(trials.run(seeds, options.jobs), 1):
            compared.update(outcome.compared)
            if outcome.fault:
                failures += 1
                print(f"seed {outcome.seed}: {outcome.fault}", flush=True)
            if done % 500 == 0:
                print(f"{done:,} of {len(seeds):,}", file=sys.stderr, flush=True)
    for what, count in compared.most_common():
        print(f"{count:>8,}  {what}")
    print(f"{failures:,} of {len(seeds):,} nets fail")
    return 1 if failures else 0


sys.exit(main())
