"""Where a pipeline's time goes."""
