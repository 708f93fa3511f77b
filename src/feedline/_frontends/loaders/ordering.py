"""All that decides an epoch's order, as data that can be sent to another process."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from feedline._datasets.order.orders import Order
from feedline._frontends.loaders.runner import Runner


@dataclass(frozen=True, eq=False)
class Ordering:
    train: bool
    drop_last: bool
    seed: int
    step_size: int  # the batch size over all ranks
    bucket_by: Any = None
    indices: Any = None  # a sampler's
    batches: Any = None  # a batch sampler's
    old_state: Mapping[str, Any] | None = None

    def order(self, runner: Runner) -> Order:
        if self.old_state:
            return runner.rest_of_old_epoch(self.old_state)
        if self.indices is not None:
            return runner.sampled(self.indices)
        if self.batches is not None:
            return runner.batched(self.batches)
        return runner.order(
            train=self.train,
            seed=self.seed,
            step_size=self.step_size,
            drop_last=self.drop_last,
            bucket_by=self.bucket_by,
        )


class LatestTwo(dict[Any, Any]):
    """Keeps what an epoch that was resumed needs, beside what whole epochs do."""

    def made(self, key: Any, make: Callable[[], Any]) -> Any:
        self[key] = self.pop(key) if key in self else make()
        if len(self) > 2:
            del self[next(iter(self))]
        return self[key]
