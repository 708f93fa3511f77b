"""Pixels that depend on their neighbours."""
