"""Marks for DALI's capture mode. Here every loop is run ahead, and needs none."""

from feedline._frontends.dynamic.surface import invariant as invariant
