"""Per-pixel operations that run as pixels are stored."""
