"""Deals tasks out to threads, and takes each task through every stage of a chain."""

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

EXTENT = record(address=np.int64, size=np.int64)

STAGE = record(
    kernel=np.int64,
    jobs=np.int64,
    job_size=np.int64,
    sources=np.int64,  # an EXTENT for each task
    targets=np.int64,
    source_in_scratch=np.int64,  # if so, the addresses count from the thread's scratch memory
    target_in_scratch=np.int64,
    work_start=np.int64,
    work_size=np.int64,
    rows=np.int64,  # if only some tasks take the stage: each task's row in its tables, or -1
)

CHAIN = record(
    dealt=np.int64,  # a counter that all threads share
    has_failures=np.int64,
    stop=np.int64,  # the address of a word that is set once nobody wants the results
    order=np.int64,  # the tasks, in the order that they are dealt
    task_count=np.int64,
    tasks_per_deal=np.int64,
    stage_count=np.int64,  # the stages follow in memory
)

OUTCOME = record(status=np.int32, stage=np.int32)

STOPPED = 1

KEPT_WORK_SIZE = 64
"""This much of a stage's work memory is zero at a thread's first task. Then it is left alone."""


@inline
def _extent(table: int, task: int, in_scratch: int, scratch: Span) -> Span:
    extent = reinterpret(span_at(table + 16 * task, 16), EXTENT)[0]
    if in_scratch:
        return scratch[extent.address : extent.address + extent.size]
    return span_at(extent.address, extent.size)


_CHAIN_SIZE, _STAGE_SIZE = CHAIN.itemsize, STAGE.itemsize


@kernel(CHAIN)
def run_chain(chain: Record, _source: Span, target: Span, scratch: Span) -> int:
    """Run tasks until none is left. `target` gets an OUTCOME for each task that fails."""
    start = address_of(chain)
    stages = reinterpret(span_at(start + _CHAIN_SIZE, chain.stage_count * _STAGE_SIZE), STAGE)
    order = reinterpret(span_at(chain.order, 8 * chain.task_count), np.int64)
    dealt = reinterpret(span_at(start, 8), np.int64)
    stop = reinterpret(span_at(chain.stop, 8), np.int64)
    outcomes = reinterpret(target, OUTCOME)
    for number in range(len(stages)):
        stage = stages[number]
        clear(scratch[stage.work_start :], KEPT_WORK_SIZE)
    while True:
        first = atomic_add(dealt, 0, chain.tasks_per_deal)
        if first >= len(order):
            return DONE
        if stop[0]:
            return STOPPED
        hand = order[first : first + chain.tasks_per_deal]
        for card in range(len(hand)):
            task = hand[card]
            for number in range(len(stages)):
                stage, row = stages[number], task
                if stage.rows:
                    row = reinterpret(span_at(stage.rows + 8 * task, 8), np.int64)[0]
                    if row < 0:
                        continue
                status = call_kernel(
                    stage.kernel,
                    span_at(stage.jobs + row * stage.job_size, stage.job_size),
                    _extent(stage.sources, row, stage.source_in_scratch, scratch),
                    _extent(stage.targets, row, stage.target_in_scratch, scratch),
                    scratch[stage.work_start : stage.work_start + stage.work_size],
                )
                if status != DONE:
                    outcomes[task].status, outcomes[task].stage = status, number
                    chain.has_failures = 1
                    break
