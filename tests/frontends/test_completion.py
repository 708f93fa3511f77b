"""What an editor offers, according to Jedi."""

from pathlib import Path

import jedi
import pytest

import feedline

HEAD = """
from feedline import fn, pipeline_def

@pipeline_def(batch_size=2)
def training(folder, side=224):
    pass
"""


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("fn.resize(x).", "gpu"),
        ("fn.resize(x, size=8).", "shape"),
        ("fn.resize(x, resize_sh", "resize_shorter="),
        ("fn.decoders.image(x).", "gpu"),
        ("training('images').", "run"),
    ],
)
def test_completion(typed, offered, monkeypatch, tmp_path):
    monkeypatch.setattr(jedi.settings, "cache_directory", str(tmp_path))
    project = jedi.Project(Path(feedline.__file__).parents[1])
    script = jedi.Script(HEAD + typed, project=project, environment=jedi.InterpreterEnvironment())
    assert offered in [each.name for each in script.complete()]
