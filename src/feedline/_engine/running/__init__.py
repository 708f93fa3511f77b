"""Runs a plan, one iteration after another, ahead of the consumer.

- `resources` are a pipeline's threads, buffers and seeds.
- `executor` starts each iteration on a background thread.
- `iteration` holds its values, and starts the chains that fill them in.
- `step` calls one operator. `frames` gives it a sequence's frames as samples, and `transfers`
  brings its inputs to the device that it runs on.
- `eager` runs nodes as they are made, for debug mode.
"""
