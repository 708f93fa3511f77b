"""DALI's `experimental.torchvision`: look-alikes of torchvision's transforms, run by the table.

- `operator` calls the table on one image or one batch, and `checks` looks at arguments.
- `classes` has the transforms and `Compose`, and `functional` the functions.
"""
