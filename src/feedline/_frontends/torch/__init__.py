"""PyTorch's `DataLoader`, for the user's own datasets and real torchvision or timm transforms.

- `loading` has the class, and makes batches.
- `deferring` puts off the image work of a dataset's `__getitem__` until the batch is whole.
- `workshop` renders the results, on the CPU or on one of the `devices`.
- `transforms` turns each transform into recipes, made of `pixels` that are Pillow's and
  torchvision's.
"""
