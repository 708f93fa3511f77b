"""Describing pixels, and rendering what is described.

- `views` has the boxes that stages ask for, and says where their elements lie.
- `producers` says what can make a box. `gathered` and `collage` take theirs from several batches.
- `extended` makes a box that sticks out, by repeating or reflecting the sample.
- `recipe` adds crops, borders, flips, an order of axes and an epilogue to a producer.
- `render` runs a recipe into a batch on the CPU's threads, and `gpu` on a GPU.
"""
