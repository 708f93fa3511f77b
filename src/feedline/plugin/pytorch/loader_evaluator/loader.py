"""A stand-in for a data loader, which times it or replays its batches."""

import itertools
import json
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

__all__ = ["LoaderEvaluator"]


class LoaderEvaluator:
    """Stands in for a data loader, and times the wait for each batch.

    Train once in each mode: the difference in `total_time` is what loading costs.

    Parameters
    ----------
    dataloader
        A PyTorch `DataLoader`, or any other iterable with a length.
    mode
        "log" passes on the loader's batches. "replay" loads a few now, and then repeats them for
        the length of an epoch, as a loader of unlimited speed would.
    num_cached_batches
        How many batches "replay" keeps.
    metrics_file
        Where `save_metrics` writes by default.
    """

    def __init__(
        self,
        dataloader: Any,
        mode: str = "log",
        num_cached_batches: int = 20,
        metrics_file: str | Path | None = None,
    ) -> None:
        if mode not in ("log", "replay"):
            raise ValueError(f'`mode` must be "log" or "replay"; got {mode!r}.')
        self.dataloader, self.mode = dataloader, mode
        self.num_cached_batches, self.metrics_file = num_cached_batches, metrics_file
        self.cached_batches = list(
            itertools.islice(dataloader, num_cached_batches) if mode == "replay" else ()
        )
        self.cache_ready = bool(self.cached_batches)
        self.batch_times: list[float] = []
        self._total_time = 0.0

    def __len__(self) -> int:
        return len(self.dataloader)

    def __iter__(self) -> Iterator[Any]:
        batches = self.dataloader
        if self.mode == "replay":
            if not self.cache_ready:
                raise RuntimeError("There is nothing to replay: no batch was loaded.")
            batches = itertools.islice(itertools.cycle(self.cached_batches), len(self))
        self.batch_times = []
        start = asked = time.perf_counter()
        for batch in batches:
            self.batch_times.append(time.perf_counter() - asked)
            self._total_time = time.perf_counter() - start  # in case the loop is left early
            yield batch
            asked = time.perf_counter()
        self._total_time = time.perf_counter() - start

    def get_metrics(self) -> dict[str, Any]:
        """Return the latest epoch's times in seconds, or an empty dict before the first batch."""
        if not (waits := self.batch_times):
            return {}
        return {
            "mode": self.mode,
            "total_batches": len(waits),
            "total_time": self._total_time,
            "avg_batch_time": sum(waits) / len(waits),
            "min_batch_time": min(waits),
            "max_batch_time": max(waits),
            "batch_times": list(waits),
            "cached_batches": len(self.cached_batches),
            "cache_ready": self.cache_ready,
        }

    def save_metrics(self, filename: str | Path | None = None) -> None:
        """Write `get_metrics` as JSON."""
        if (path := filename or self.metrics_file) is None:
            raise ValueError("Give a `filename` here, or a `metrics_file` to the constructor.")
        Path(path).write_text(json.dumps(self.get_metrics(), indent=2))

    def print_summary(self) -> None:
        """Print the metrics, without each batch's time."""
        for name, value in ({"mode": self.mode} | self.get_metrics()).items():
            if name != "batch_times":
                print(f"{name}: {value:.4f} s" if name.endswith("time") else f"{name}: {value}")
