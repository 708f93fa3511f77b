"""Hostile calls of every operator, for fuzz_arguments.py.

- `calls` finds valid calls, from the benchmarks' cases and the differential tool's draws.
- `spoiling` makes a trial of one, by spoiling an argument or an input.
- `judging` runs a trial, and says what is wrong with its outcome.
"""
