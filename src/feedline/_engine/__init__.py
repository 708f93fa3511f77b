"""Plans a graph and runs it.

- `planning` decides once what is computed, where, and which values are never stored.
- `running` takes each batch through that plan, ahead of the consumer.
- `profiling` records a run and reports where its time went.
"""
