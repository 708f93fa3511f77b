"""What `feedline index` and `feedline check` need to know of tar files."""

import numpy as np

from feedline._compiler.kernel import BYTE
from feedline._core.errors import PipelineError
from feedline._datasets.contents import Choices, Part, text_labels
from feedline._datasets.files.listings import media_extensions
from feedline._datasets.order.sampler import Sampling
from feedline._datasets.records.formats import RecordFormat, declare
from feedline._datasets.records.held import Held
from feedline._datasets.records.indexes import require_whole
from feedline._datasets.video.listing import EXTENSIONS as VIDEO_EXTENSIONS
from feedline._datasets.webdataset.index import ENDING, index_text, member_sets, read_archive
from feedline._datasets.webdataset.reader import Archives, indexer, samples_of


def _recognizes(head: bytes) -> bool:
    return head[257:262] == b"ustar"


def _open_part(path: str, index_path: str | None, choices: Choices) -> Part:
    archive = read_archive(path, index_path)
    if not len(archive.components):
        require_whole(archive.file)
    extensions = np.unique(archive.components["extension"])
    known = [name.decode(errors="surrogateescape") for name in extensions]
    choices.require_among(known, "extension", path)
    media = *media_extensions(), *VIDEO_EXTENSIONS
    data = choices.data or [name for name in known if name.rpartition(".")[2].lower() in media]
    if not (data := list(data or known)):
        raise PipelineError(f"there are no samples in {path}.")
    label = choices.label or ("cls" if "cls" in known else None)
    wanted = [*data, label] if label else data
    samples = samples_of(archive, wanted, True, "empty")
    source = Archives(Held.of([samples]), wanted, [BYTE] * len(wanted), Sampling())
    assert samples.parts is not None
    return Part(source, text_labels if label else None, samples.parts[:, : len(data)] > 0, data)


_ALL_SAMPLES = indexer([""], True, "empty", False)
TAR = declare(
    RecordFormat("tar", ENDING, _recognizes, index_text, _open_part, _ALL_SAMPLES, member_sets)
)
