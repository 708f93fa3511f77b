"""Changes of sample rate, channels and element type, for the decoder and `audio_resample`."""
