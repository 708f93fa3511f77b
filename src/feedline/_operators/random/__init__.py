"""Random numbers and noise. A sample's draws depend only on its key, from `Context.keys`.

- `streams` turns a key and a counter into random bits, for every kernel that draws.
- `samplers` make one number of a distribution from a stream. Their logarithm and exponential, in
  `elementary`, are the same on every machine.
- `kernels` fill each sample with such numbers, and operators run them through `drawing`.
- `distributions` has the operators that draw tensors, and `noise` those that add draws to samples.
"""
