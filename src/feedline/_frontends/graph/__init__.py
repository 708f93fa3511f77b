"""The objects that users build graphs with, and get data back in.

registry          imports every operator's declaration
surfaces          makes the functions of `fn` and the classes of `ops` from the schemas
nodes             turns a call into a node, and gives the user a `DataNode` for each output
scope             which pipeline, and which branch of an `if`, that node belongs to
aliases           DALI's other spellings of operators, arguments and their words
introspection     `backend.GetSchema`
slips             what to say of a call that is nearly right
scalars           the types that Python's numbers and arrays have in a graph
constants         `types.Constant`
indexing          `node[...]`
compose           `ops.Compose`
external_source   nodes that Python feeds
tensors           the batches that a pipeline returns
"""
