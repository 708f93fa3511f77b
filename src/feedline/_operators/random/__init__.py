"""Random numbers and noise. A sample's draws depend only on its key, from `Context.keys`.

streams        turns a key and a counter into random bits, for every kernel that draws
elementary     the logarithm and the exponential, the same on every machine
samplers       one number of a distribution, from a stream
kernels        fill each sample with such numbers
drawing        runs them; operators call `draw` and `fractions`
distributions  the operators that draw tensors
noise          the operators that add draws to samples
"""
