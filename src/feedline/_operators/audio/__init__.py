"""Operators on sound and its spectra, in the order of a speech pipeline:

- `decode` and `resample` declare what `_codecs.audio` does.
- `loudness` finds silence, applies pre-emphasis and takes decibels.
- `spectra` takes Fourier spectra, and `mel` makes bands and cepstra of them.

Each folder has its operators beside their kernels and device forms. `signals` is what they share.
"""
