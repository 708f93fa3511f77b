"""The vocabulary that kernels are written in: spans, vectors and a few primitives.

Kernels are plain Python functions that Numba compiles. This module only declares what they may
call, so that importing a kernel does not import Numba; `lowering` gives each name its meaning.

Every integer is an int64 once it is loaded. Nothing allocates, counts references or raises.
"""

import os
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias, TypeVar

from feedline._compiler.processor import PROCESSOR

Function = TypeVar("Function", bound=Callable[..., Any])

Span: TypeAlias = Any
"""A pointer with a length. It has `len(s)`, `s[i]`, `s[i] = x` and `s[a:b]`; no index wraps."""

Vector: TypeAlias = Any
"""Values in vector registers, with element-wise `+ - * & | ^ << >>` that also take a scalar.

Floats have `/` too. `<`, `<=` and `==`, with the vector on the left, give a mask: integers of the
same width, with all ones in the lanes where they hold.
"""

Block: TypeAlias = Any
"""A stack of vectors. It has the same arithmetic, and `block[row]` for a literal row."""

Record: TypeAlias = Any
"""A reference to one row of a NumPy structured array; its fields are attributes."""

LANES = PROCESSOR.lanes
"""How many 32-bit values fill a vector."""

CHECK_BOUNDS = os.environ.get("FEEDLINE_CHECK_BOUNDS") == "1"
"""Whether every access through a span is checked. One outside it stops the process."""

HELPERS: dict[Callable[..., Any], bool] = {}
"""The functions that kernels may call, each with whether it is inlined."""

SHUFFLES: dict[Callable[..., Any], tuple[int, ...]] = {}


def inline(function: Function) -> Function:
    """Let kernels call `function`; its code is placed in each caller."""
    HELPERS[function] = True
    return function


def subroutine(function: Function) -> Function:
    """Let kernels call `function`, which stays apart and so has the registers to itself."""
    HELPERS[function] = False
    return function


def _compiled_only() -> Any:
    raise RuntimeError("This primitive exists only inside compiled kernels.")


def shuffler(order: Iterable[int]) -> Callable[[Vector, Vector], Vector]:
    """Return a primitive that picks the lanes `order` from two vectors laid end to end."""

    def shuffle(first: Vector, second: Vector) -> Vector:
        return _compiled_only()

    SHUFFLES[shuffle] = tuple(order)
    return shuffle


# Memory


def span_at(address: int, size: int) -> Span:
    """Return the `size` bytes at `address`."""
    return _compiled_only()


def span_of(array: Any) -> Span:
    """Return the elements of a constant array, or of an array field of a record."""
    return _compiled_only()


def reinterpret(value: Any, dtype: Any) -> Any:
    """Return the same bytes of a span or vector as elements of `dtype`."""
    return _compiled_only()


def address_of(value: Any) -> int:
    """Return where a span or a record starts."""
    return _compiled_only()


def copy(target: Span, source: Span, count: int) -> None:
    """Copy the first `count` elements; the two spans must not overlap."""
    _compiled_only()


def clear(target: Span, count: int) -> None:
    """Set the first `count` elements to zero."""
    _compiled_only()


def prefetch(span: Span, index: int) -> None:
    """Hint that the element will be written soon. It may lie outside the span."""
    _compiled_only()


def load_word(data: Span, index: int) -> int:
    """Return the eight bytes at `index` as a little-endian integer."""
    return _compiled_only()


def atomic_add(counters: Span, index: int, amount: int) -> int:
    """Add to an int64 and return its old value."""
    return _compiled_only()


def atomic_replace(values: Span, index: int, expected: int, new: int) -> int:
    """Set an int64 to `new` if it equals `expected`, and return its old value."""
    return _compiled_only()


def call(address: int, *arguments: int) -> int:
    """Call a C function of integers and pointers. Only the low bits of a narrower result count."""
    return _compiled_only()


# Bits


def swap_bytes(word: int) -> int:
    return _compiled_only()


def unsigned_shift(word: int, count: int) -> int:
    """Shift right by `count` modulo 64, bringing in zeros."""
    return _compiled_only()


def trailing_zeros(word: int) -> int:
    return _compiled_only()


def leading_zeros(word: int) -> int:
    """Count the zeros above the highest one: 64, for zero."""
    return _compiled_only()


def count_ones(word: int) -> int:
    return _compiled_only()


def reverse_bits(word: int) -> int:
    return _compiled_only()


# AMD's cores before Zen 3 have the instruction, but take hundreds of cycles over it.
HAS_DEPOSIT = PROCESSOR.has("bmi2") and PROCESSOR.name not in ("bdver4", "znver1", "znver2")


def deposit_bits(word: int, places: int) -> int:
    """Move the lowest bits to the ones of `places`. It may be reached only if `HAS_DEPOSIT`."""
    return _compiled_only()


def likely(condition: bool) -> bool:
    """Return the condition, telling the compiler that it nearly always holds."""
    return _compiled_only()


HAS_CRC32C = PROCESSOR.has("crc32") or PROCESSOR.has("crc")


def crc32c_word(crc: int, word: int) -> int:
    """Advance a CRC-32C over eight bytes. It may be reached only if `HAS_CRC32C`."""
    return _compiled_only()


# Vectors. Counts of lanes and rows must be constants.


def load(span: Span, index: int, lanes: int) -> Vector:
    return _compiled_only()


def load_block(span: Span, index: int, pitch: int, rows: int, lanes: int) -> Block:
    """Load `rows` vectors that lie `pitch` elements apart."""
    return _compiled_only()


def gather(span: Span, indices: Vector) -> Vector:
    """Load the element at each lane's index."""
    return _compiled_only()


HAS_BYTE_TABLES = PROCESSOR.has("avx512vbmi")


def look_up_bytes(table: Block, indices: Vector) -> Vector:
    """Map 64 bytes through four rows of 64. It may be reached only if `HAS_BYTE_TABLES`."""
    return _compiled_only()


def gather_at(span: Span, offsets: Span, index: int, dtype: Any, lanes: int) -> Vector:
    """Load a `dtype` from each of the places in `span` that `offsets` lists from `index` on."""
    return _compiled_only()


def gather_runs(
    span: Span, offsets: Span, index: int, dtype: Any, runs: int, length: int
) -> Vector:
    """As `gather_at`, but load `length` consecutive values from each place, into one vector."""
    return _compiled_only()


def store(span: Span, index: int, vector: Vector) -> None:
    _compiled_only()


def store_past_cache(span: Span, index: int, vector: Vector) -> None:
    """Store at an address that is a multiple of the vector's size, without fetching what was there.

    Other threads may see it late, but not after this one's next atomic operation.
    """
    _compiled_only()


def store_block(span: Span, index: int, pitch: int, block: Block) -> None:
    _compiled_only()


def splat(value: float, dtype: Any, lanes: int) -> Vector:
    """Return a vector that holds `value` in every lane."""
    return _compiled_only()


def stack(*rows: Vector) -> Block:
    return _compiled_only()


def transpose(block: Block) -> Block:
    """Transpose each of the squares that lie side by side in a block."""
    return _compiled_only()


def convert(value: Vector, like: Any) -> Vector:
    """Convert to a dtype, or to that of a span. Integers wrap; floats must already be in range."""
    return _compiled_only()


def multiply_add(factor: Vector, other: Vector | float, addend: Vector) -> Vector:
    """Return `factor * other + addend`, in one instruction where the processor has one."""
    return _compiled_only()


def pair_up(first: Vector, second: Vector) -> Block:
    """Pair the lanes of two int16 vectors, in the order that the next two primitives expect."""
    return _compiled_only()


def sum_of_products(pairs: Block, first: int, second: int) -> Block:
    """Weigh the two members of each pair, and add them as int32."""
    return _compiled_only()


def narrow_pairs(sums: Block) -> Vector:
    """Saturate such sums to int16, and put them back in the order that `pair_up` was given."""
    return _compiled_only()


def clamp(value: Vector, low: float, high: float) -> Vector:
    """Limit each lane to a range. NaN becomes `low`."""
    return _compiled_only()


def minimum(value: Vector, other: Vector | float) -> Vector:
    """Return the lesser in each lane, or `other` where either is NaN."""
    return _compiled_only()


def maximum(value: Vector, other: Vector | float) -> Vector:
    """Return the greater in each lane, or `other` where either is NaN."""
    return _compiled_only()


def select(mask: Vector, chosen: Vector, other: Vector | float) -> Vector:
    """Return `chosen` in the lanes where a comparison held, and `other` in the rest."""
    return _compiled_only()


def absolute(value: Vector) -> Vector:
    """Return the magnitudes of floats."""
    return _compiled_only()


def square_root(value: Vector) -> Vector:
    return _compiled_only()


def round_down(value: Vector) -> Vector:
    return _compiled_only()


def round_to_even(value: Vector) -> Vector:
    return _compiled_only()


def round_away(value: Vector) -> Vector:
    """Round to whole numbers, halves away from zero."""
    return _compiled_only()


def lanes_equal(value: Vector, other: Vector | int) -> int:
    """Return an integer whose bit `i` says whether lane `i` equals `other`."""
    return _compiled_only()


def lanes_above(value: Vector, other: Vector | int) -> int:
    """Return an integer whose bit `i` says whether lane `i` is greater than `other`."""
    return _compiled_only()
