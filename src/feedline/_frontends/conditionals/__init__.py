"""Makes `if`, `and`, `or` and `not` on nodes into splits and merges of the batch.

functions   finds the source of a user's function, and compiles it again
rewrite     changes its conditions, returns and calls on the way
control     what the changed statements call: runs both sides of an `if` on a node
branches    which samples each side sees, and how the values that they assign join again
mixing      `fn.readers.mix`, which puts each of its parts in a branch
"""
