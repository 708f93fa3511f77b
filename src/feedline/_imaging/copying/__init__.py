"""Moving pixels between views."""
