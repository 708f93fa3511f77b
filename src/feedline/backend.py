"""The tensor classes, under the module name that older DALI programs import them from."""

from feedline._frontends.graph.tensors import TensorCPU, TensorGPU, TensorListCPU, TensorListGPU

__all__ = ["TensorCPU", "TensorGPU", "TensorListCPU", "TensorListGPU"]
