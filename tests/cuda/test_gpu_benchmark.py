"""Rehearses feedline's parts of `benchmarks/gpu.py`. Its timings mean nothing here."""

import runpy
import types
from pathlib import Path

import pytest
from PIL import Image

from feedline._codecs.images.jpeg import gpu
from feedline._cuda import self_test

script = types.SimpleNamespace(
    **runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "gpu.py"))
)


@pytest.fixture(scope="module")
def options(tmp_path_factory):
    folder = tmp_path_factory.mktemp("benchmark")
    options = types.SimpleNamespace(batch=1, threads=2, seconds=0.01, photos=None, data=folder)
    script.make_data(folder, options)
    options.photos = str(folder / "photos")
    return options


def test_the_benchmark_checks_and_times(options):
    checks = script.check(options)
    assert len(checks) >= 12 and all(passed for passed, _ in checks.values()), checks
    assert "fn.spectrogram" in checks["where speech ran"][1]
    result = script.timing("feedline", "train", options)
    assert result["later"] > 0 and any("decode_chunks" in line for line in result["stages"])


def test_it_fails_if_cupys_code_has_failed_its_self_test(options, monkeypatch):
    monkeypatch.setattr(self_test, "passes", lambda number, part: part == "images")
    passed, text = script.check_graph(script.speech, options)["where speech ran"]
    assert not passed and "fn.spectrogram" in text.partition("on the CPU")[2]
    assert not script.check_feeding("CuPy")[0]


def test_it_fails_if_the_gpu_refuses_the_photographs(options, monkeypatch):
    monkeypatch.setattr(gpu, "_find_starts", lambda *_: None)
    checks = script.check_graph(script.decode, options)
    assert checks["decode against the CPU"][0] and not checks["where decode ran"][0]


def test_its_photographs_vary_in_size_and_detail(tmp_path):
    areas, densities = [], []
    for seed in range(40):
        script.write_photo(path := tmp_path / f"{seed}.jpg", seed)
        with Image.open(path) as picture:
            areas.append(picture.width * picture.height)
        densities.append(path.stat().st_size / areas[-1])
    assert max(areas) > 10 * min(areas) and max(densities) > 4 * min(densities)
