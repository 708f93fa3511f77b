"""Shapes, types and constants, and what operators of any rank share."""
