"""NeMo's speech manifests."""
