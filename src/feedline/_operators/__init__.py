"""The declarations of the operators, by family."""
