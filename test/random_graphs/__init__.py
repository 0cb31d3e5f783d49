"""Seeded random nets, compiled and compared with several oracles. See docs/testing.md."""
