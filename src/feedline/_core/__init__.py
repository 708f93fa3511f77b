"""What every other layer is written in terms of.

- `graph` is what a pipeline is defined as, and `data` what flows through it when it runs.
- `backend` is what the engine asks of the code that drives a GPU.
- `enums` has DALI's enumerations.
- `errors` has our exceptions, and `callbacks` carries those of users' functions.
- `environment`, `extras` and `cache_folder` find settings, optional libraries and a place on disk.
- `wire` writes and reads Protocol Buffers.
"""
