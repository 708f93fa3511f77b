"""Turns bytes into text, and text into numbers."""

import codecs
from dataclasses import replace
from decimal import Decimal

import numpy as np

from feedline._core.data.batch import Batch
from feedline._core.data.encoded import require_bytes
from feedline._core.data.rows import select_rows
from feedline._core.data.text import checked_text
from feedline._core.enums import DALIDataType
from feedline._core.errors import PipelineError
from feedline._core.graph.schema import Arguments, operator
from feedline._operators.context import Context
from feedline._operators.tensors.regions import packed

_MARK = np.frombuffer(codecs.BOM_UTF8, np.uint8)
_LONGEST_NUMBER = 1024  # bytes, with the white space around it
_NOT_A_NUMBER = ValueError, ArithmeticError


def _without_marks(data: Batch) -> Batch:
    """Return a view of the samples without their byte order marks."""
    require_bytes(data)
    long = np.flatnonzero(data.volumes >= len(_MARK))
    heads = data.buffer[data.offsets[long, None] + np.arange(len(_MARK))]
    if not len(marked := long[(heads == _MARK).all(axis=1)]):
        return data
    offsets, shapes = data.offsets.copy(), data.shapes.copy()
    offsets[marked] += len(_MARK)
    shapes[marked] -= len(_MARK)
    return replace(data, offsets=offsets, shapes=shapes, is_packed=False)


def _with_plain_line_ends(text: Batch) -> Batch:
    returns = np.flatnonzero(text.buffer[:-1] == ord("\r"))
    returns = returns[text.buffer[returns + 1] == ord("\n")]
    if not len(returns):
        return text
    returns = returns[~np.isin(returns + 1, text.offsets)]  # those feeds start the next sample
    kept = np.ones(len(text.buffer), bool)
    kept[returns] = False
    dropped = np.bincount(text.offsets.searchsorted(returns, "right") - 1, minlength=len(text))
    return select_rows(text, kept, text.volumes - dropped).as_text()


@operator("decoders.text", devices=("cpu",))
def text(data: Batch, /, *, context: Context) -> Batch:
    """Decode UTF-8, which loaders and iterators then give as a list of `str`.

    A byte order mark is dropped, and CRLF becomes LF. What already is text stays as it is. To other
    operators, and in what `Pipeline.run` returns, text is its bytes.
    """
    if data.is_text:
        return data
    return _with_plain_line_ends(
        checked_text(packed(_without_marks(data), context), data.undecodable)
    )


def _parsed(words: np.ndarray, dtype: np.dtype) -> np.ndarray:
    with np.errstate(over="raise"):
        return words.astype(np.float64).astype(dtype) if dtype.kind == "f" else words.astype(dtype)


def _parsed_alone(word: bytes, dtype: np.dtype) -> np.ndarray:
    """An integer may also have been written as a float, such as 3.0."""
    if dtype.kind != "f":
        exact = Decimal(word.decode())
        if exact.adjusted() > 20 or exact != exact.to_integral_value():
            raise ValueError
        word = b"%d" % int(exact)
    return _parsed(np.array(word), dtype)


def _check_type(arguments: Arguments) -> None:
    if not DALIDataType.UINT8 <= arguments["dtype"] < DALIDataType.BOOL:
        raise PipelineError(f"`dtype` must be a type of number; got {arguments['dtype'].name}.")


@operator("decoders.number", devices=("cpu",), check=_check_type)
def number(data: Batch, /, *, dtype: DALIDataType = DALIDataType.INT64) -> Batch:
    """Read one number that is written as text, such as the class in a `.cls` file, as a scalar.

    White space and a byte order mark may surround it.

    Parameters
    ----------
    dtype
        The number's type. A number that does not fit it is an error.
    """
    digits = _without_marks(data)
    lengths, kind = digits.volumes, dtype.numpy
    if (longest := lengths.max()) > _LONGEST_NUMBER:
        cause = f"its {longest} bytes are too many for a number"
        raise data.undecodable(int(lengths.argmax()), cause)
    table = np.full((len(data), longest + 1), ord(" "), np.uint8)  # NumPy would drop a last null
    table[np.arange(longest + 1) < lengths[:, None]] = digits.flat()
    table[table == ord("_")] = ord("?")  # Python would read 1_0 as 10
    words = table.view(f"S{longest + 1}")[:, 0]
    try:
        return Batch.from_dense(_parsed(words, kind))
    except _NOT_A_NUMBER:
        values = np.empty(len(data), kind)
    for index, word in enumerate(words.tolist()):
        try:
            values[index] = _parsed_alone(word, kind)
        except _NOT_A_NUMBER:
            found = digits.sample(index).tobytes().decode(errors="replace").strip()
            raise data.undecodable(index, f"{found!r:.80} is not a number of type {kind}") from None
    return Batch.from_dense(values)
