"""Where work runs: threads, and whether "gpu" can mean a GPU."""
