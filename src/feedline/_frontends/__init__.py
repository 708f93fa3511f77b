"""The interfaces that users call."""
