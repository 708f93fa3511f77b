"""Mel bands and cepstra."""
