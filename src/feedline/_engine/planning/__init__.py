"""Decides, once for each pipeline, what to compute and what to leave undone.

- `plan` drops dead nodes, finds the constant ones, and fuses where one of `rules` applies.
- `placement` chooses the steps that run on a GPU.
- `explain` writes the result as text.
"""
