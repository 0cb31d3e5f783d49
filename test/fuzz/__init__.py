"""Fuzzers for all that the project parses. scripts/fuzz runs them."""
