"""Finds the inner loops of NumPy's functions, so that a stage gives just what NumPy would.

They are in `PyUFuncObject`, a struct of NumPy's public C interface (`numpy/ufuncobject.h`).
"""

import ctypes
import functools
from typing import NamedTuple

import numpy as np


class _Head(ctypes.Structure):
    _fields_ = (
        ("nin", ctypes.c_int),
        ("nout", ctypes.c_int),
        ("nargs", ctypes.c_int),
        ("identity", ctypes.c_int),
        ("functions", ctypes.POINTER(ctypes.c_size_t)),
        ("data", ctypes.POINTER(ctypes.c_size_t)),
        ("ntypes", ctypes.c_int),
    )


class Loop(NamedTuple):
    """A C function of its operands' addresses, a count, their steps, and `data`."""

    address: int
    data: int
    takes: np.dtype
    gives: np.dtype
    function: np.ufunc  # whose loop it is


@functools.cache
def loop_of(function: np.ufunc, takes: np.dtype, gives: np.dtype) -> Loop | None:
    """Return the loop for operands of one type, if this NumPy has it where its header says."""
    head = _Head.from_address(id(function) + object.__basicsize__)
    found = head.nin, head.nout, head.nargs, head.ntypes
    wanted = f"{takes.char * function.nin}->{gives.char}"
    if found != (function.nin, 1, function.nargs, function.ntypes) or wanted not in function.types:
        return None
    number = function.types.index(wanted)
    if not (head.functions and head.functions[number]):
        return None
    data = head.data[number] if head.data else 0
    return Loop(head.functions[number], data, takes, gives, function)
