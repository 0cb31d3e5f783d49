"""The error that ends a benchmark with a message rather than a traceback."""


class BenchmarkError(Exception):
    pass
