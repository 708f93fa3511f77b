"""Routines in the kernel language that several subjects share."""
