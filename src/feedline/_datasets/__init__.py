"""Readers. Each format is a source of records; one sampler decides which to read."""
