"""Rehearses feedline's parts of `benchmarks/gpu.py`. Its timings mean nothing here."""

import runpy
import types
from pathlib import Path


def test_the_benchmark_checks_and_times(tmp_path):
    script = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "gpu.py"))
    options = types.SimpleNamespace(batch=1, threads=2, seconds=0.01, photos=None, data=tmp_path)
    script["make_data"](tmp_path, options)
    options.photos = str(tmp_path / "photos")
    checks = script["check"](options)
    assert len(checks) >= 5 and all(passed for _, passed in checks.values())
    result = script["timing"]("feedline", "train", options)
    assert result["later"] > 0 and any("decode_chunks" in line for line in result["stages"])
