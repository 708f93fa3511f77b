"""Element-wise arithmetic and changes of type, on samples of any rank, as stages of a chain.

- `loops` finds NumPy's compiled inner loops, which `kernels` calls with no GIL.
- `computed` has the producers.
- `tabulated` turns a run of such steps on bytes into one table.
"""
