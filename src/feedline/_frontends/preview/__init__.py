"""Shows users what a pipeline does: where its time goes, and what its batches look like."""
