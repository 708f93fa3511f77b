"""Inner loops for sound: decoding, resampling and spectra."""
