"""Shuffles between pairs that lie side by side, and a vector for each of their members."""

from feedline._compiler.language import LANES, shuffler

evens = shuffler(range(0, 2 * LANES, 2))
odds = shuffler(range(1, 2 * LANES, 2))
alternate = shuffler(lane + half for lane in range(LANES) for half in (0, LANES))
