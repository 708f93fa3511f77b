"""Deals the tasks of a run out to threads, and takes each through every stage of a chain."""

import numpy as np

from feedline._compiler.kernel import DONE, call_kernel, kernel, record
from feedline._compiler.language import (
    Record,
    Span,
    address_of,
    atomic_add,
    clear,
    inline,
    reinterpret,
    span_at,
)

ABSOLUTE, SCRATCH, FIRST_OUTPUT = range(3)
"""What an extent's address counts from: nothing, the thread's scratch memory, or a run's output."""

EXTENT = record(address=np.int64, size=np.int64)

STAGE = record(
    kernel=np.int64,
    jobs=np.int64,
    job_size=np.int64,
    sources=np.int64,  # an EXTENT for each task
    targets=np.int64,
    source_base=np.int64,
    target_base=np.int64,
    work_start=np.int64,
    work_size=np.int64,
    rows=np.int64,  # if only some tasks take the stage: each task's row in its tables, or -1
)

RUN = record(
    # Threads write these, so they have the first cache line, and are not read for each task.
    dealt=np.int64,  # a counter that all threads share
    has_failures=np.int64,
    state=np.int64,  # this and the next three are `queue`'s
    inside=np.int64,
    next=np.int64,
    waiter=np.int64,
    queue=np.int64,
    lane=np.int64,
    seats=np.int64,  # for the pool's threads
    scratch_size=np.int64,
    stop=np.int64,  # the address of a word that is set once nobody wants the results
    order=np.int64,  # the tasks, in the order that they are dealt
    task_count=np.int64,
    tasks_per_deal=np.int64,
    outcomes=np.int64,  # an OUTCOME for each task of the chain, which is set if it fails
    stages=np.int64,
    stage_count=np.int64,  # the addresses of the outputs follow in memory
)

OUTCOME = record(status=np.int32, stage=np.int32)

STOPPED, CALLED_AWAY = 1, 2

KEPT_WORK_SIZE = 64
"""This much of a stage's work memory is zero at a thread's first task. Then it is left alone."""

_RUN_SIZE, _STAGE_SIZE = RUN.itemsize, STAGE.itemsize


@inline
def word_at(address: int) -> Span:
    return reinterpret(span_at(address, 8), np.int64)


@inline
def _extent(table: int, row: int, base: int, scratch: Span, outputs: int) -> Span:
    extent = reinterpret(span_at(table + 16 * row, 16), EXTENT)[0]
    if base == SCRATCH:
        return scratch[extent.address : extent.address + extent.size]
    start = 0 if base == ABSOLUTE else word_at(outputs + 8 * (base - FIRST_OUTPUT))[0]
    return span_at(start + extent.address, extent.size)


@kernel(RUN)
def run_chain(run: Record, bell: Span, _target: Span, scratch: Span) -> int:
    """Run tasks until none is left, or until the word in `bell`, if there is one, changes."""
    outputs, per_deal = address_of(run) + _RUN_SIZE, run.tasks_per_deal
    stages = reinterpret(span_at(run.stages, run.stage_count * _STAGE_SIZE), STAGE)
    order = reinterpret(span_at(run.order, 8 * run.task_count), np.int64)
    dealt, stop = word_at(address_of(run)), word_at(run.stop)
    rings = reinterpret(bell, np.int64)
    heard = rings[0] if len(rings) else 0
    is_first = True
    while True:
        if len(rings) and rings[0] != heard:
            return CALLED_AWAY
        first = atomic_add(dealt, 0, per_deal)
        if first >= len(order):
            return DONE
        if stop[0]:
            return STOPPED
        for number in range(len(stages) if is_first else 0):
            stage = stages[number]
            clear(scratch[stage.work_start :], KEPT_WORK_SIZE)
        is_first = False
        hand = order[first : min(first + per_deal, len(order))]
        for card in range(len(hand)):
            task = hand[card]
            for number in range(len(stages)):
                stage, row = stages[number], task
                if stage.rows:
                    row = word_at(stage.rows + 8 * task)[0]
                    if row < 0:
                        continue
                status = call_kernel(
                    stage.kernel,
                    span_at(stage.jobs + row * stage.job_size, stage.job_size),
                    _extent(stage.sources, row, stage.source_base, scratch, outputs),
                    _extent(stage.targets, row, stage.target_base, scratch, outputs),
                    scratch[stage.work_start : stage.work_start + stage.work_size],
                )
                if status != DONE:
                    outcome = reinterpret(span_at(run.outcomes + 8 * task, 8), OUTCOME)[0]
                    outcome.status, outcome.stage, run.has_failures = status, number, 1
                    break
