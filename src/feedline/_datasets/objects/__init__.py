"""Python objects that have a length and can be indexed. `items` reads them, for `reader`."""
