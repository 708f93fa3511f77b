"""Which samples make each batch."""
