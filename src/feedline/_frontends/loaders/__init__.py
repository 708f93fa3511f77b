"""The plain loaders. They run a copy of a pipeline, and do the shuffling and sharding themselves.

- `base` checks the arguments, and saves and resumes. `states` is the stored format.
- `progress` says which epoch a loop gets, and where in it the loop starts.
- `ordering` describes that epoch's order, for which `samplers` lists a user's sampler.
- `runner` gives any batch of any rank's part in an order.
- `outputs` makes arrays, lists and labels of it, by the `meanings` that the graph shows.
- `pytorch` is the loader for one rank, and `ranks` finds which. `skipping_ahead` is for Accelerate.
- `actors` is the loader whose ranks are Ray's actors.
"""
