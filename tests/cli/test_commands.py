"""`feedline demo` and `tfrecord2idx`."""

import re
from pathlib import Path

from click.testing import CliRunner
from records import example, write_tfrecord
from support import encode, photo

from feedline._cli.indexes import tfrecord2idx
from feedline._cli.main import main


def test_demo_reports_rates_and_names_a_bad_file(tmp_path):
    (tmp_path / "good.jpg").write_bytes(encode(photo(40, 50)))
    result = CliRunner().invoke(main, ["demo", str(tmp_path)])
    assert result.exit_code == 0
    assert re.search(r"Later epochs: [1-9][\d,]* images/s", result.stdout)
    (tmp_path / "bad.jpg").write_text("text")
    result = CliRunner().invoke(main, ["demo", str(tmp_path)])
    assert result.exit_code == 1
    assert re.search(r"Error: cannot decode .*bad\.jpg", result.stderr)


def test_tfrecord2idx(tmp_path):
    files = write_tfrecord(tmp_path / "set", [example({"x": bytes(n * 90)}) for n in range(5)])
    assert CliRunner().invoke(tfrecord2idx, [files["path"], str(tmp_path / "new")]).exit_code == 0
    assert (tmp_path / "new").read_text() == Path(files["index_path"]).read_text()
    assert CliRunner().invoke(tfrecord2idx, [files["path"]] * 2).exit_code == 2
    result = CliRunner().invoke(tfrecord2idx, [files["index_path"], str(tmp_path / "other")])
    assert "not a TFRecord" in result.stderr
