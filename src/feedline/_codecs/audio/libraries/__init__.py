"""The libraries that decode what the kernels do not."""
