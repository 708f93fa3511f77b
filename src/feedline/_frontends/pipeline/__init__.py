"""The `Pipeline` class and its parts. In the order of a pipeline's life:

- `pipeline` is the class: DALI's interface, and no state but its `Parts`. `decorator` makes one
  from a function, and `attributes` shows the settings on it.
- `settings` declares and checks the constructor's arguments.
- `parts` holds those, the graph's outputs, and the `Runtime` once there is one.
- `runtime` is what building makes: the engine's executor, the feeds and the schedule.
- `feeding` gathers each external source's batches, and `schedule` keeps iterations in flight.
- `lock` lets threads share all that.
- `checkpoint` stores the place of a run, and `storing` the graph.
- `inspecting` and `dot` describe, profile and draw a pipeline.
- `dali_names` has DALI's underscore names, for pipelines and for iterators.
"""
