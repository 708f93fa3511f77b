"""The iterator that CLU's training loops, such as T5X's, expect."""

import concurrent.futures
from typing import Any, Self

import jax
import numpy as np
from clu.data.dataset_iterator import ArraySpec

from feedline._core.errors import PipelineError
from feedline._frontends.iterators.jax import arrays
from feedline._frontends.iterators.jax.iterator import DALIGenericIterator, decorator_for

Step = dict[str, jax.Array]


def get_spec_for_array(jax_array: jax.Array) -> ArraySpec:
    """Return an array's type and shape."""
    return ArraySpec(dtype=jax_array.dtype, shape=jax_array.shape)


class DALIGenericPeekableIterator(DALIGenericIterator):
    """A `DALIGenericIterator` that can show its next step early. Shapes and types must not vary."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._peeker = concurrent.futures.ThreadPoolExecutor(1)  # its thread starts on first use
        self._peeked: Step | None = None
        self._spec: dict[str, ArraySpec] | None = None
        super().__init__(*args, **kwargs)

    def peek(self) -> Step:
        """Return the next step without using it up."""
        with self._feedline_lock:
            if self._peeked is None:
                step = super().__next__()
                spec = {name: get_spec_for_array(array) for name, array in step.items()}
                self._peeked, self._spec = step, self._spec or spec
                if spec != self._spec:
                    self._peeked = None
                    raise PipelineError(f"The outputs changed from {self._spec} to {spec}.")
            return self._peeked

    def peek_async(self) -> concurrent.futures.Future[Step]:
        """Start `peek` on another thread."""
        return self._peeker.submit(self.peek)

    def __iter__(self) -> Self:
        with self._feedline_lock:
            return super().__iter__() if self._peeked is None else self

    def __next__(self) -> Step:
        with self._feedline_lock:
            step, self._peeked = self.peek(), None
            return step

    def checkpoints(self) -> list[bytes]:
        with self._feedline_lock:
            if self._peeked is not None:
                raise PipelineError("A checkpoint would skip the peeked step; call `next` first.")
            return super().checkpoints()

    @property
    def element_spec(self) -> dict[str, ArraySpec]:
        """The type and shape of each output."""
        if self._spec is None:
            self.peek()
        return dict(self._spec or {})

    @property
    def is_nonpadding(self) -> Any:
        """For each sample of the latest step, whether it belongs to the epoch."""
        masks = [
            np.arange(self.batch_size) < count for count in self._feedline_epochs.own_samples()
        ]
        if self._sharding is None:
            return np.concatenate(masks)
        return arrays.sharded(masks, self._sharding)


peekable_data_iterator = decorator_for(DALIGenericPeekableIterator, "peekable_data_iterator")
