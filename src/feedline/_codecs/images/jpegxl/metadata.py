"""The first fields of a JPEG XL codestream (ISO 18181-1), which imagecodecs does not report."""

from feedline._codecs.images.boxes import boxes_in

# A number's first two bits choose one of four codings: an offset, and how many more bits to add.
_Codings = tuple[tuple[int, int], ...]
_SIDE: _Codings = (1, 9), (1, 13), (1, 18), (1, 30)
_PREVIEW_SIDE: _Codings = (1, 6), (65, 8), (321, 10), (1345, 12)
_PREVIEW_EIGHTHS: _Codings = (16, 0), (32, 0), (1, 5), (33, 9)
_PROPORTIONS = (1, 1), (12, 10), (4, 3), (3, 2), (16, 9), (5, 4), (2, 1)


class _Bits:
    def __init__(self, data: memoryview) -> None:
        self._rest = int.from_bytes(data[:64], "little")

    def take(self, count: int = 1) -> int:
        self._rest, value = divmod(self._rest, 1 << count)
        return value

    def number(self, codings: _Codings) -> int:
        offset, count = codings[self.take(2)]
        return offset + self.take(count)

    def size(self, is_preview: bool = False) -> tuple[int, int]:
        in_eighths = self.take()

        def side() -> int:
            if in_eighths:
                return 8 * (self.number(_PREVIEW_EIGHTHS) if is_preview else 1 + self.take(5))
            return self.number(_PREVIEW_SIDE if is_preview else _SIDE)

        height = side()
        if not (proportions := self.take(3)):
            return height, side()
        across, down = _PROPORTIONS[proportions - 1]
        return height, height * across // down


def _codestream(data: bytes) -> memoryview:
    if data.startswith(b"\xff\x0a"):
        return memoryview(data)
    parts = ((k, body) for k, body in boxes_in(memoryview(data)) if k in (b"jxlc", b"jxlp"))
    return memoryview(b"".join(body[4 * (kind == b"jxlp") :][:66] for kind, body in parts))


def read_metadata(data: bytes) -> tuple[int, int, int, bool]:
    """Return the stored height and width, the orientation, and whether it is an animation."""
    bits = _Bits(_codestream(data)[2:])
    height, width = bits.size()
    if bits.take() or not bits.take():  # all is as by default, or at least these fields are
        return height, width, 1, False
    orientation = 1 + bits.take(3)
    for is_preview in (False, True):  # a size to show it at, and a preview's
        if bits.take():
            bits.size(is_preview)
    return height, width, orientation, bool(bits.take())
