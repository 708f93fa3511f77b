"""Finds the connected areas of equal labels in masks, from their runs along the last axis."""

from typing import NamedTuple

import numpy as np

from feedline._core.data.batch import Batch, starts_of
from feedline._core.data.rows import numbers_in_runs, owners_of, places_of


class Blobs(NamedTuple):
    """A row for each blob, in the order of their first elements."""

    samples: np.ndarray
    labels: np.ndarray
    starts: np.ndarray
    ends: np.ndarray


def strides_of(shapes: np.ndarray) -> np.ndarray:
    """Return the distance between neighbours along each axis, in elements."""
    strides = np.ones_like(shapes)
    strides[:, :-1] = shapes[:, :0:-1].cumprod(axis=1)[:, ::-1]
    return strides


def _runs(masks: Batch) -> tuple[np.ndarray, np.ndarray]:
    """Return where each run of equal elements within a row starts and ends, in the flat batch."""
    flat, widths = masks.flat(), masks.shapes[:, -1]
    rows = masks.volumes // np.maximum(widths, 1)
    is_edge = np.ones(len(flat) + 1, bool)
    np.not_equal(flat[1:], flat[:-1], out=is_edge[1:-1])
    is_edge[starts_of(masks.volumes).repeat(rows) + places_of(rows) * widths.repeat(rows)] = True
    edges = np.flatnonzero(is_edge)
    return edges[:-1], edges[1:]


def _roots(count: int, lower: np.ndarray, higher: np.ndarray) -> np.ndarray:
    """Return the lowest node that each is connected to, by edges between two lists of nodes."""
    roots = np.arange(count)
    while len(lower):
        np.minimum.at(roots, higher, lower)
        while ((above := roots[roots]) != roots).any():
            roots = above
        one, other = roots[lower], roots[higher]
        apart = one != other
        lower, higher = np.minimum(one, other)[apart], np.maximum(one, other)[apart]
    return roots


def find_blobs(masks: Batch, backgrounds: np.ndarray) -> Blobs:
    """Return the label and the box of each blob. Elements that meet at a corner do not connect."""
    firsts, ends = _runs(masks)
    labels, origins = masks.flat()[firsts], starts_of(masks.volumes)
    samples = owners_of(np.diff(firsts.searchsorted(origins), append=len(firsts)))
    shown = np.flatnonzero(labels != backgrounds[samples])
    firsts, ends, labels, samples = firsts[shown], ends[shown], labels[shown], samples[shown]
    extents, strides = masks.shapes.T[:, samples], strides_of(masks.shapes).T[:, samples]
    places = (firsts - origins[samples]) // strides % extents
    edges = [np.zeros((2, 0), np.int64)]
    for place, extent, stride in zip(places[:-1], extents, strides, strict=False):
        nearest = ends.searchsorted(firsts + stride, "right")
        counts = (firsts.searchsorted(ends + stride) - nearest) * (place + 1 < extent)
        pairs = np.array([owners_of(counts), numbers_in_runs(nearest, counts)])
        edges.append(pairs.compress(labels[pairs[0]] == labels[pairs[1]], axis=1))
    roots = _roots(len(firsts), *np.concatenate(edges, axis=1))
    lows, highs = places.copy(), places + 1
    highs[-1] += ends - firsts - 1
    for low, high, place in zip(lows, highs, places, strict=True):
        np.minimum.at(low, roots, place)
        np.maximum.at(high, roots, high.copy())
    chosen = np.flatnonzero(roots == np.arange(len(roots)))
    return Blobs(samples[chosen], labels[chosen], lows.T[chosen], highs.T[chosen])
