"""YOLO datasets, which have a text file of labels for each image. In the order of the work:

- `description` reads a data.yaml file: the splits, the class names and the keypoints' shape.
- `layout` finds the images, and each one's label file.
- `rows` parses those into the tables that `coco` has, and `reader` is `readers.yolo`.
"""
