"""What the iterators of all frameworks share."""

from feedline._frontends.iterators.base import BaseIterator as _DaliBaseIterator
from feedline._frontends.iterators.epochs import LastBatchPolicy

__all__ = ["LastBatchPolicy", "_DaliBaseIterator"]
