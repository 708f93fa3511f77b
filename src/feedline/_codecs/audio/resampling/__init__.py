"""Changes of sample rate, channels and element type, for the decoder and `audio_resample`.

- `conversion` describes the change for each sound of a batch, and adds it to a chain.
- `sinc` is the filter, and makes a table of its weights for a ratio of rates.
- `kernel` mixes the channels, applies the filter and converts the values.
"""
