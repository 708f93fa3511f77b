"""Runs kernels on threads.

- `threads` is the pool, and each thread's scratch memory. `queue` has the kernels in which its
  threads find work and sleep, with no GIL.
- `launch` builds a chain's tables and puts runs of it in that queue. `chain` is the kernel that
  takes each task through the stages, and `python_stage` lets a library's call be one of them.
- `forks` keeps all this usable in a forked child.
- `launchers` finds the other ranks of a job, and `cores` this process's share of the machine.
- `devices` says whether "gpu" can mean a GPU on this machine.
"""
