"""Times doppio beside other runtimes. scripts/benchmark runs it; see docs/benchmarks.md."""
