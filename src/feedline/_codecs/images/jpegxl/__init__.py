"""JPEG XL. `metadata` reads what must be known before `codec` may decode a file."""
