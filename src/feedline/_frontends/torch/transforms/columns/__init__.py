"""What the samples of a batch have at one place in their calls, and how that moves.

- `movable` says what a geometric transform asks of any column.
- `images` has images and masks, as recipes. `objects` has boxes and keypoints, as one table.
- `delegated` has rare kinds of boxes, which torchvision moves for us. `others` has all the rest.
- `gathering` makes columns of real objects, and real objects of columns.
"""
