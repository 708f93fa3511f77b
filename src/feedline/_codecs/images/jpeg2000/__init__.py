"""JPEG 2000. `codec` decodes whole images, and `areas` parts of the usual kinds."""
