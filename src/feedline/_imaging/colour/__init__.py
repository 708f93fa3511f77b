"""Lookup tables, histograms and colour spaces."""
