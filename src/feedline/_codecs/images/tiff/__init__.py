"""TIFF. `pages` finds the images that count in a file, and `codec` decodes them."""
