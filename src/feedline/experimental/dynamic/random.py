"""Generators. The random operators are added here as the package is imported."""

from feedline._frontends.dynamic.generators import RNG as RNG
from feedline._frontends.dynamic.generators import get_default_rng as get_default_rng
from feedline._frontends.dynamic.generators import set_seed as set_seed
