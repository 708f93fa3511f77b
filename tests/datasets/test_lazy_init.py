"""`lazy_init=True` opens a dataset at its first use."""

import numpy as np
import pytest
from records import write_recordio, write_tar
from support import pipeline

from feedline import PipelineError, fn


@pytest.mark.parametrize("on_error", ["raise", "skip"])
@pytest.mark.parametrize("kind", ["file", "mxnet", "numpy", "webdataset"])
def test_a_dataset_may_appear_after_the_build(tmp_path, kind, on_error):
    folder = tmp_path / "later"
    arguments = {
        "mxnet": {"path": folder / "a.rec"},
        "webdataset": {"paths": folder / "a.tar", "ext": "jpg"},
    }.get(kind, {"file_root": folder})

    def graph():
        outputs = getattr(fn.readers, kind)(**arguments, lazy_init=True, name="r")
        return outputs[0] if isinstance(outputs, list) else outputs

    pipe = pipeline(graph, 1, on_error=on_error)
    pipe.build()
    assert "Pipeline" in repr(pipe)
    with pytest.raises(PipelineError, match=r"test_lazy_init.py:\d+: .*later"):
        pipe.epoch_size("r")
    folder.mkdir()
    (folder / "a.jpg").write_bytes(b"data")
    np.save(folder / "a.npy", np.frombuffer(b"data", np.uint8))
    write_recordio(folder / "a", [(0, b"data")])
    write_tar(folder / "a.tar", {"a.jpg": b"data"})
    assert pipe.run()[0].at(0).tobytes() == b"data"
    assert pipe.epoch_size("r") == 1


def test_a_lazy_reader_resumes(tmp_path):
    path = write_recordio(tmp_path / "a", [(n, b"") for n in range(5)])["path"]

    def start(**settings):
        return pipeline(lambda: fn.readers.mxnet(path=path, lazy_init=True)[1], **settings)

    first = start(enable_checkpointing=True)
    first.run()
    assert start(checkpoint=first.checkpoint()).run()[0].as_array().ravel().tolist() == [2, 3]
