"""Fourier spectra."""
