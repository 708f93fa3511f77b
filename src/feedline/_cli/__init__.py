"""The `feedline` command. `main` gathers its parts, and `errors` shows their faults as one line.

- `demo`, `run`, `warmup` and `indexes` are each a command. `shards` expands patterns for them.
- `check` opens a dataset with `datasets`, `detection` or `videos`, and `survey` reads all of it.
- `self_test` compares a GPU with the CPU, in a process of its own.
"""
