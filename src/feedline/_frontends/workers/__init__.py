"""Runs external sources, in this process or in others.

`supply` calls a source and makes batches of what it gives. For `parallel=True`, `pool` deals that
work out to processes (`worker` in the parent, `child` in the child), which return batches through
`segments` of shared memory. `transfer` carries callbacks to them and exceptions back.
`items` has such processes serve `readers.dataset`.
"""
