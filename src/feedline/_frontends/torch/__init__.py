"""PyTorch's `DataLoader`, for datasets with the transforms of torchvision and its kin."""
