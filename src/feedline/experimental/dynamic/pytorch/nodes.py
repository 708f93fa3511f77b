"""Nodes for torchdata."""

from feedline._frontends.dynamic.tensors import Batch as Batch
from feedline._frontends.dynamic.tensors import Tensor as Tensor
from feedline._frontends.dynamic.torch_nodes import DictMapper as DictMapper
from feedline._frontends.dynamic.torch_nodes import Reader as Reader
from feedline._frontends.dynamic.torch_nodes import ToTorch as ToTorch
