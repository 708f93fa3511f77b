"""TIFF. `pages` finds its images, `excerpt` cuts an area out of one, and `codec` decodes."""
