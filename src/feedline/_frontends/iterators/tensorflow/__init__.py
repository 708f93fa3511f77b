"""Hands batches to TensorFlow through Python operators, so that there is nothing to compile.

`dataset` makes a pipeline a `tf.data` dataset, which `inputs` feeds from other datasets. `operator`
makes it an operator. Both hold batches to the promised types and shapes with `outputs`.
"""
