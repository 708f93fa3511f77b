"""Pixels that come from any place in their source."""
