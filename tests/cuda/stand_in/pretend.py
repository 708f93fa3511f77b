"""Importing this makes feedline find a GPU: the stand-in beside it."""

import cupy
from cuda.bindings import driver

from feedline._runtime import devices as placement

assert cupy.__version__ == "stand-in", "the real CuPy was imported first"
placement.has_cuda_driver = lambda: True
driver.cuThreadExchangeStreamCaptureMode = cupy.cuda.exchange_capture_mode
