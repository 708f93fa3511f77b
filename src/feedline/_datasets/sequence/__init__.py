"""Clips whose frames are separate image files."""
