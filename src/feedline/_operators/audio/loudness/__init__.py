"""Silence, pre-emphasis and decibels."""
