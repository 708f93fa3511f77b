"""File formats: listings, indexes and the libraries that decode images."""
