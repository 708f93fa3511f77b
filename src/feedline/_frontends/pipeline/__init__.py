"""The `Pipeline` class and its parts."""
