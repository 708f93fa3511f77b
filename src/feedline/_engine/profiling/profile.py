"""The report of where a pipeline's time went, and of what holds it back."""

import json
import os
import textwrap
from collections.abc import Sequence
from pathlib import Path

from feedline._core.errors import PipelineError
from feedline._engine.planning.plan import Plan
from feedline._engine.profiling import spans
from feedline._engine.profiling.spans import Consumer, Stage
from feedline._engine.profiling.timeline import Event

_HARDLY, _MOSTLY, _NEARLY_ALWAYS = 0.1, 0.7, 0.9  # shares of the time
_MOST_ROWS = 20
_NAME_WIDTH = 64


class Profile:
    """Print it for a table of the stages, and a sentence on the bottleneck.

    It covers the time from the first batch that was handed over to the last, so building and
    compiling are left out.

    Attributes
    ----------
    batches, seconds
        How many batches that was, and how long they took.
    waited
        The seconds of those that the consumer spent inside the pipeline's calls.
    stages
        Each one's `name`, `kind`, `elapsed` seconds and `cpu` seconds, in running order.
    bottleneck
        "storage", "compute", "source" (a Python one) or "consumer"; None with no batches.
    verdict
        The same as a sentence.
    """

    def __init__(self, plan: Plan, threads: int) -> None:
        self._plan, self._threads = plan, threads
        self._read([])

    def _read(self, events: Sequence[Event]) -> None:
        self._events = spans.without_waits_for_inputs(events)
        handed = sorted(spans.end_of(e) for e in events if e.subject is Consumer.WAITING)
        self.batches = max(len(handed) - 1, 0)
        start, end = (handed[0], handed[-1]) if handed else (0.0, 0.0)
        measured = spans.clipped(self._events, start, end)
        self.seconds = end - start
        self.waited = spans.covered(e for e in measured if isinstance(e.subject, Consumer))
        stages = spans.stages_of(self._plan, measured)
        self.stages = list(stages)
        self._active = {
            kind: spans.covered(e for stage in stages if stage.kind == kind for e in stages[stage])
            for kind in ("reader", "source", "compute")
        }
        self._queued = sum(event.queued for event in measured)
        self.bottleneck, self.verdict = self._judge()

    def _slowest(self, kind: str) -> Stage:
        return max((s for s in self.stages if s.kind == kind), key=lambda stage: stage.elapsed)

    def _per_batch(self, seconds: float) -> str:
        return f"{1000 * seconds / self.batches:,.2f}"

    def _judge(self) -> tuple[str | None, str]:
        """Whatever is in progress for the greatest part of the time sets the pace."""
        if not self.batches:
            return None, "Nothing was measured: a profile needs at least two batches."
        reading, feeding, computing = self._active.values()
        if self.waited < _HARDLY * self.seconds or not self.stages:
            return "consumer", (
                f"The consumer is the bottleneck: it waited for only "
                f"{self.waited / self.seconds:.0%} of the time, so faster loading would not help."
            )
        # Sources hold the consumer up even while the threads, which set the pace, are busy.
        is_saturated = max(reading, computing) > max(_NEARLY_ALWAYS * self.seconds, feeding)
        if (feeding > self.waited / 2 and not is_saturated) or not reading + computing:
            source = self._slowest("source")
            return "source", (
                f"A Python source is the bottleneck: {source.name} takes "
                f"{self._per_batch(source.elapsed)} ms a batch. Make it do less, or run it in "
                "more processes, with `parallel=True` and `py_num_workers`."
            )
        used_by_readers = sum(stage.cpu for stage in self.stages if stage.kind == "reader")
        if reading > computing and used_by_readers + self._queued < reading / 2:
            reader = self._slowest("reader")
            return "storage", (
                f"Storage is the bottleneck: {reader.name} takes {self._per_batch(reader.elapsed)} "
                "ms a batch, mostly waiting. More threads keep more reads in flight; record files "
                "or a faster disk help too."
            )
        return "compute", self._on_compute()

    def _on_compute(self) -> str:
        # A reader that is not waiting for storage may still be waiting for a core.
        stage = max(
            (stage for stage in self.stages if stage.kind != "source"),
            key=lambda stage: (
                stage.cpu if stage.kind == "reader" else max(stage.elapsed, stage.cpu)
            ),
        )
        cores = sum(stage.cpu for stage in self.stages) / self.seconds
        advice = (
            "More cores and threads would help."
            if cores > _MOSTLY * self._threads
            else "Other programs have the rest, or the work is serial, as Python functions are."
        )
        return (
            f"Compute is the bottleneck, above all {stage.name}. With num_threads={self._threads}, "
            f"{cores:.1f} cores were busy. {advice}"
        )

    def _rows(self) -> list[Stage]:
        """Return the stages, with the quickest of very many as one."""
        if len(self.stages) <= _MOST_ROWS:
            return self.stages
        rest = sorted(self.stages, key=lambda stage: -stage.elapsed)[_MOST_ROWS - 1 :]
        totals = sum(stage.elapsed for stage in rest), sum(stage.cpu for stage in rest)
        kept = [stage for stage in self.stages if stage not in rest]
        return [*kept, Stage(f"{len(rest)} other stages", "compute", *totals)]

    def __repr__(self) -> str:
        if not self.batches:
            return self.verdict

        def row(name: str, *cells: str) -> str:
            *first, last = textwrap.wrap(name, _NAME_WIDTH, subsequent_indent="  ")
            numbers = "".join(f"{cell:>10}" for cell in cells)
            return "\n".join([*first, f"{last:{_NAME_WIDTH}}{numbers}"])

        def timed(name: str, elapsed: float, *cpu: float) -> str:
            share = f"{elapsed / self.seconds:.0%}"
            return row(name, share, *map(self._per_batch, (elapsed, *cpu)))

        return "\n".join(
            [
                f"{self.batches:,} batches in {self.seconds:.2f} s, "
                f"{self._per_batch(self.seconds)} ms each. Stages overlap; times are per batch.",
                row("Stage", "Active", "ms", "CPU ms"),
                *(timed(stage.name, stage.elapsed, stage.cpu) for stage in self._rows()),
                timed("The consumer waited", self.waited),
                timed("The consumer did its own work", max(self.seconds - self.waited, 0)),
                textwrap.fill(self.verdict, _NAME_WIDTH + 30),
            ]
        )

    def save_trace(self, path: str | Path) -> None:
        """Write every thread's spans as a Chrome trace, which Perfetto opens."""
        labels, process = spans.labels_of(self._plan), os.getpid()
        threads = {name: n for n, name in enumerate(sorted({e.thread for e in self._events}), 1)}
        if not threads:
            raise PipelineError("There is no trace to save until batches have been recorded.")
        origin = min(event.start for event in self._events)
        entries: list[dict[str, object]] = [
            {"ph": "M", "name": "thread_name", "pid": process, "tid": n, "args": {"name": name}}
            for name, n in threads.items()
        ]
        for subject, thread, start, elapsed, busy, _ in self._events:
            name, kind = labels.get(subject) or (subject.value, "consumer")
            entries.append(
                {
                    "ph": "X",
                    "name": name,
                    "cat": kind,
                    "pid": process,
                    "tid": threads[thread],
                    "ts": 1e6 * (start - origin),
                    "dur": 1e6 * elapsed,
                    "args": {"CPU ms": 1000 * busy},
                }
            )
        Path(path).write_text(json.dumps({"traceEvents": entries}), encoding="utf-8")
