"""GPU kernels: functions `(job, index)` that do one thread's part of one sample.

They use the vocabulary of `_compiler/language.py`, and no shared memory or barriers. Every access
must be aligned to its own size. Floats are vectors of one lane, which keeps them float32.
"""
