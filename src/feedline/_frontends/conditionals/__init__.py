"""Makes `if`, `and`, `or` and `not` on nodes into splits and merges of the batch.

`functions` recompiles a function with the statements that `rewrite` changes. Those call `control`,
which runs both sides of an `if` on a node, each inside a `branches.Branch`.
"""
