"""The reader of separate files."""

import functools
import math
import os
import re
import time
from collections.abc import Sequence

import numpy as np

from feedline import _storage as storage
from feedline._compiler.kernel import BYTE
from feedline._core.data.batch import Batch
from feedline._core.data.buffers import address_of
from feedline._core.data.sizes import LARGEST_SAMPLE, TOO_LARGE
from feedline._core.data.tables import filled, largest
from feedline._core.enums import DALIDataType
from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import Label
from feedline._core.graph.schema import Arguments, Role, operator, require_one_of
from feedline._datasets.files import listings
from feedline._datasets.files.labels import numbered
from feedline._datasets.files.list_kernels import ANY_NUMBER
from feedline._datasets.files.paths import Labels, ListedPaths, Paths
from feedline._datasets.order.sampler import Sampling
from feedline._datasets.read_ahead import RemoteFiles
from feedline._datasets.reader import Reader, RecordSource
from feedline._operators.context import Context
from feedline._runtime.launch import run_kernel
from feedline._storage import file_kernels as files
from feedline._storage.unread import LARGEST_UNREAD, UnreadFiles

COST_OF_A_FILE = 100_000  # it may have to wait for storage, so it is worth a thread
ATTEMPTS = 3
_QUICK_FILE, _QUICK_RATE = 100e-6, 1e9  # seconds, and bytes in each
_LAST_NUMBER = re.compile(r"\s[-+]?[\d.]+([eE][-+]?\d+)?$")


class Files(RecordSource):
    may_read_ahead = True
    remote: RemoteFiles | None

    def __init__(
        self, paths: list[str] | ListedPaths, labels: list[int] | np.ndarray | Labels
    ) -> None:
        self._paths = paths if isinstance(paths, ListedPaths) else Paths(paths)
        self.remote = RemoteFiles(self._paths) if self._paths.has_urls else None
        try:
            self._labels = (
                labels
                if isinstance(labels, Labels)
                else Labels(np.asarray(labels, np.int32)[:, None])
            )
        except OverflowError as error:
            raise PipelineError(f"labels must fit 32 bits: {error}.") from None
        self._mean_size = 0  # of the files that were read last
        self._largest = 0  # of all that have been
        self._trust = 0  # that files come quickly; it takes two slow readings to lose

    def __len__(self) -> int:
        return len(self._paths)

    def describe(self, number: int) -> str:
        return storage.shown(self._paths[number])

    def _explain_failure(self, number: int) -> PipelineError:
        """The kernel does not say why it failed, but Python does."""
        try:
            with open(self._paths[number], "rb") as file:
                file.seek(0, os.SEEK_END)
                cause = TOO_LARGE if file.tell() > LARGEST_SAMPLE else "reading it fails"
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or str(error)
            if isinstance(self._paths, ListedPaths) and _LAST_NUMBER.search(self._paths[number]):
                cause += "; if that name ends in a label, set `num_labels`"
        return self.unreadable(number, cause)

    def _note_pace(self, threads: int, size: int, seconds: float, count: int) -> None:
        """Opening a file twice is cheap only if the system has it in memory."""
        at_once = max(min(threads // 2, count // 16), 1)
        is_quick = seconds * at_once < count * (_QUICK_FILE + size / _QUICK_RATE)
        self._trust = min(self._trust + 1, 2) if is_quick else max(self._trust - 1, 0)

    def read(self, numbers: np.ndarray, context: Context) -> Sequence[Batch]:
        if context.may_leave_unread and self._trust and 2 * self._largest < LARGEST_UNREAD:
            report = functools.partial(self._note_pace, context.threads.size, 0)
            return UnreadFiles.named(*self._paths.take(numbers), report), self._labels.take(numbers)
        return self.read_files(numbers, context), self._labels.take(numbers)

    def read_files(self, numbers: np.ndarray, context: Context) -> Batch:
        if self.remote:
            return self.remote.read_files(numbers, self.unreadable, context)
        count, kernel = len(numbers), files.read_whole_file
        (_alive, paths), costs = self._paths.take(numbers), filled(count, COST_OF_A_FILE)
        failures, margin = 0, 1 + min(4 / math.sqrt(count), 1)  # many files vary less
        while True:
            began, room = time.perf_counter(), int(self._mean_size * count * margin)
            buffer, used = context.buffers.allocate(room), np.zeros(1, np.int64)
            job = files.system_calls(), address_of(used), LARGEST_SAMPLE, 0, 0
            jobs = np.array([job], kernel.job).repeat(count)
            target = np.array([[address_of(buffer), len(buffer)]]).repeat(count, axis=0)
            statuses = run_kernel(context.threads, kernel.address(), jobs, costs, paths, target)
            self._mean_size = -(-used.item() // count)
            if not np.count_nonzero(statuses):
                break
            # A network file system may fail once and then recover.
            failures += files.FAILED in statuses
            if failures == ATTEMPTS:
                raise self._explain_failure(numbers[statuses == files.FAILED][0])
        shapes = jobs["size"][:, None].copy()
        self._note_pace(context.threads.size, self._mean_size, time.perf_counter() - began, count)
        self._largest = max(self._largest, largest(shapes))
        return Batch(buffer, jobs["start"].copy(), shapes, BYTE, is_packed=False)


class _LabelledFiles(Files):
    def __init__(
        self,
        paths: list[str] | ListedPaths,
        labels: list[int] | Labels,
        class_names: list[str] | None = None,
    ) -> None:
        super().__init__(paths, labels)
        self._class_names = class_names

    def class_names(self) -> list[str] | None:
        return self._class_names

    def classes(self) -> np.ndarray | None:
        values = self._labels.values
        return values[:, 0] if values.shape[1:] == (1,) and values.dtype.kind == "i" else None


def _check_listing(arguments: Arguments) -> None:
    require_one_of(arguments, "files", "file_list", or_none=True)
    if all(arguments[name] is None for name in ("file_root", "file_list", "files")):
        raise PipelineError("give `file_root`, `file_list` or `files`.")
    files, labels = arguments["files"], arguments["labels"]
    if labels is not None and (files is None or len(files) != len(labels)):
        raise PipelineError("`labels` takes one label for each of `files`.")
    count, dtype = arguments["num_labels"], arguments["label_dtype"]
    if count < 1 and count != ANY_NUMBER:
        raise PipelineError(f"`num_labels` must be positive, or -1 for any number; got {count}.")
    if dtype not in (None, DALIDataType.INT32, DALIDataType.FLOAT):
        raise PipelineError(f"`label_dtype` must be INT32 or FLOAT; got {dtype.name}.")
    is_described = count != 1 or (dtype is DALIDataType.FLOAT and labels is None)
    if is_described and arguments["file_list"] is None:
        raise PipelineError("`num_labels` and `label_dtype` describe a `file_list`; there is none.")
    if arguments["classes"] is not None and labels is None:
        raise PipelineError("`classes` describes `labels`; there are none.")


@operator("readers.file", Role.SOURCE, devices=("cpu",), outputs=2, check=_check_listing)
def file(
    *,
    file_root: str | None = None,
    file_list: str | None = None,
    files: tuple[str, ...] | None = None,
    labels: tuple[Label, ...] | None = None,
    classes: tuple[str, ...] | None = None,
    num_labels: int = 1,
    label_dtype: DALIDataType | None = None,
    file_filters: tuple[str, ...] | None = None,
    dir_filters: tuple[str, ...] | None = None,
    case_sensitive_filter: bool = False,
    sampling: Sampling,
    context: Context,
) -> Reader:
    """Read files, returning each one's bytes and its label.

    Any name may be an s3://, gs://, https:// or http:// URL.

    Parameters
    ----------
    file_root
        A folder whose sorted subfolders are the classes. With `file_list` or `files`, the folder
        that their names are relative to.
    file_list
        A text file with a name and a label on each line. By default names are relative to it.
    num_labels
        How many labels end each of its lines. All that comes before them is the name. With -1,
        lines may have any number of them, and every name must have an extension.
    label_dtype
        Whether labels are INT32 or FLOAT. By default they are INT32, unless `labels` has fractions.
    files, labels
        The names and labels themselves: numbers, or the names of classes. The default label is the
        position in the list.
    classes
        The names of the classes, in the order of their numbers. By default they are those in
        `labels`, sorted.
    file_filters, dir_filters
        Glob patterns for the files and the class folders to take from `file_root`. By default,
        the files are all the images and sounds that feedline decodes. Litter such as `__MACOSX` is
        taken only if a pattern is its very name.
    case_sensitive_filter
        Whether letter case matters to those.
    """
    root = storage.absolute(file_root or storage.parent(file_list or ""))
    are_floats = label_dtype is DALIDataType.FLOAT
    if file_list is not None:
        listed = ListedPaths(file_list, root, context.threads, num_labels, are_floats)
        source, place = _LabelledFiles(listed, listed.labels), storage.shown(file_list)
    elif files is not None:
        paths = [storage.join(root, name) for name in files]
        values, names = numbered(labels or range(len(files)), classes, are_floats)
        if label_dtype is DALIDataType.INT32 and values.dtype.kind == "f":
            raise PipelineError("`labels` has fractions, which cannot be INT32.")
        source, place = _LabelledFiles(paths, Labels(values[:, None]), names), "`files`"
    else:
        usual = [f"*.{extension}" for extension in listings.media_extensions()]
        patterns = usual if file_filters is None else file_filters
        wanted = listings.name_filter(patterns, case_sensitive_filter)
        wanted_class = listings.name_filter(dir_filters, case_sensitive_filter)
        source = _LabelledFiles(*listings.list_folder(root, wanted, wanted_class))
        place = f"{storage.shown(root)} that match {' '.join(patterns)}"
    if not len(source):
        raise PipelineError(f"there are no files in {place}.")
    return Reader(source, sampling, context)
