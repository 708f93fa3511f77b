"""Dynamic mode: operators that are called on data, and whose results are computed when read.

What users hold:
- `handles` calls operators, on the `tensors` and batches that `conversions` makes of users' data.
- `readers`, `external` sources and random `generators` have state, which `checkpoints` store.
- `dtypes`, `devices` and `contexts` say of what type, where and when; `display` draws in notebooks.
- `surface` generates the functions and classes, and `torch_nodes` wraps them for torchdata.

What happens when a result is read:
- `uses` has checked each line's arguments once, and `values` has recorded the calls.
- `evaluation` gathers those that are pending into a job, and `programs` plans and runs it.
- `lookahead` has often run that job already, as a loop repeats itself over `sources`.

`debug` is a pipeline that makes such a call for each of its nodes.
"""
