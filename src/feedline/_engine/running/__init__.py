"""Runs a plan, one iteration after another, ahead of the consumer.

- `resources` are a pipeline's threads, buffers and seeds.
- `scheduler` has iterations planned on a background thread, as many at once as `lookahead` says.
- `executor` takes such a pass, or one iteration, through the steps.
- `passes` cuts the outputs of such a pass into batches, and starts each when it is due.
- `iteration` holds its values, and starts the chains that fill them in.
- `step` calls one operator. `frames` gives it a sequence's frames as samples, and `transfers`
  brings its inputs to the device that it runs on.
"""
