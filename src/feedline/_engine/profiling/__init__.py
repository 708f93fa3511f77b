"""Where a pipeline's time goes.

- `timeline` records which thread worked on which node, and when.
- `spans` adds that up for each stage of the plan.
- `profile` is the report, with its verdict on what holds the pipeline back.
"""
