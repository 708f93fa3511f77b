"""Random generators. One is a seed and a count, so a call's draws do not depend on when it runs."""

import operator
import re
import secrets
import threading
from typing import Any

from feedline._datasets.order.permutation import key_of
from feedline._frontends.dynamic.values import Draws
from feedline._runtime.forks import in_each_child

_MASK = (1 << 64) - 1
_STATE = re.compile(r"feedline-rng-(\d+):([0-9a-f]{16}):([0-9a-f]{16})")
_VERSION = "1"


class RNG:
    """A source of draws, for random operators' `rng`. Each call of an operator takes one.

    With neither a `seed` nor a `state`, the seed is random.
    """

    _seed: int
    _count: int

    def __init__(self, seed: int | None = None, state: Any = None) -> None:
        if seed is not None and state is not None:
            raise ValueError("Give `seed` or `state`, not both.")
        self.seed = secrets.randbits(64) if seed is None else seed
        if state is not None:
            self.set_state(state)

    def __repr__(self) -> str:
        return f"RNG(state={self.state!r})"

    def _draws(self) -> Draws:
        count = self._count
        self._count = (count + 1) & _MASK
        return Draws(self._seed, count)

    def __call__(self) -> int:
        """Return a random integer of 32 bits."""
        seed, count = self._draws()
        return key_of(seed, int(count)) & 0xFFFFFFFF

    def advance(self, n: int) -> None:
        """Skip so many draws."""
        if not 0 <= operator.index(n) <= _MASK:
            raise ValueError(f"The number of draws to skip must fit in a uint64; got {n}.")
        self._count = (self._count + operator.index(n)) & _MASK

    def clone(self) -> "RNG":
        """Return a generator that will make the same draws as this one."""
        return RNG(state=self.state)

    @property
    def seed(self) -> int:
        """Setting it starts the draws again."""
        return self._seed

    @seed.setter
    def seed(self, seed: int) -> None:
        self._seed, self._count = operator.index(seed) & _MASK, 0

    def get_state(self, *, cuda_stream: Any = None) -> str:
        """Return the state as text. `cuda_stream` is a hint without effect."""
        return f"feedline-rng-{_VERSION}:{self._seed:016x}:{self._count:016x}"

    def set_state(self, value: Any) -> None:
        """Go on from a state that `get_state` returned."""
        found = _STATE.fullmatch(str(value))
        if not found or found[1] != _VERSION:
            raise ValueError(f"{value!r:.100} is no state of a generator that this feedline reads.")
        self._seed, self._count = int(found[2], 16), int(found[3], 16)

    state = property(get_state, set_state)


class _Default(threading.local):
    def __init__(self) -> None:
        self.generator = RNG()
        self.random_seed = self.generator.seed


_default = _Default()


@in_each_child
def _draw_apart_from_the_parent() -> None:
    """Otherwise, all of a DataLoader's workers would augment alike in every epoch."""
    if _default.generator.seed == _default.random_seed:
        _default.generator.seed = _default.random_seed = secrets.randbits(64)


def get_default_rng() -> RNG:
    """Return this thread's generator, which operators use when they are given no `rng`."""
    return _default.generator


def set_seed(seed: int) -> None:
    """Seed this thread's default generator."""
    _default.generator.seed = seed
