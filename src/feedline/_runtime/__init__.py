"""Runs kernels on threads.

- `threads` is the pool, whose threads join in on shared work, and each thread's scratch memory.
- `launch` builds a chain's tables and offers them to the pool. `chain` is the kernel that then
  takes each task through the stages, and `python_stage` lets a library's call be one of them.
- `forks` keeps all this usable in a forked child.
- `launchers` finds the other ranks of a job, and `cores` this process's share of the machine.
- `devices` says whether "gpu" can mean a GPU on this machine.
"""
