"""The formats that Pillow decodes."""
