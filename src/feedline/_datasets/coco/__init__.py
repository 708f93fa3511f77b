"""COCO annotations.

| Module | Job |
|---|---|
| `tables` | What is known of each image, in arrays. |
| `records` | Parses the JSON file. |
| `document` | Joins its images, objects and categories into the tables. |
| `segmentations` | Its polygons and run-length masks. |
| `keypoints` | Its keypoints. |
| `preprocessed` | Saves and loads the tables, in the binary files that DALI does. |
"""
