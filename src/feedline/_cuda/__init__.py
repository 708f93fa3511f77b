"""Drives an NVIDIA GPU. It knows no operator: each device form lies beside its CPU code.

Nothing here is imported unless a pipeline asks for a GPU and the machine has one.

- `kernel` declares Python functions of one thread. `compiler` and `binaries` make cubins of them.
- `driver` has every call into CUDA, and `memory` pools what it allocates.
- `submissions` queues uploads, launches and array code, and `extents` divides memory among jobs.
- `self_test` decides whether a GPU is used.
- `backend` is what the engine holds, and `inputs` takes users' arrays that are on the GPU.
"""
