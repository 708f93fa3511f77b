"""A process may end or fork at any moment, whatever its pipelines are doing."""

import os
import subprocess
import sys
import textwrap

import numpy as np
import pytest
from records import write_recordio
from support import encode, photo

from feedline import PipelineError
from feedline._runtime.launch import Chain, Memory
from feedline._runtime.python_stage import add_python_stage
from feedline._runtime.threads import ThreadPool

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")

PREAMBLE = """
import multiprocessing, sys, threading, time
from feedline import fn, pipeline_def

def fork(target):
    child = multiprocessing.get_context("fork").Process(target=target, daemon=True)
    child.start()
    return child

def exit_code(child):
    child.join(200)
    child.kill()
    return child.exitcode
"""


def output_of(folder, program, **environment):
    (folder / "program.py").write_text(PREAMBLE + textwrap.dedent(program))
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "program.py"]
    options = {"cwd": folder, "env": os.environ | environment, "text": True, "timeout": 500}
    done = subprocess.run(command, capture_output=True, **options)
    assert done.returncode == 0, done.stderr
    assert "Exception" not in done.stderr
    return done.stdout.strip()


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_exit_under_running_kernels(tmp_path, kind):
    """The process does not wait for its threads, and lingers after it has cleared their locals."""
    (tmp_path / "a").write_bytes(encode(np.tile(photo(200, 200), (10, 10, 1)), kind))
    program = """
        from feedline._engine.running import resources
        resources._PATIENCE_AT_CLOSE = 0

        class Lingering:
            def __del__(self, sleep=time.sleep):
                sleep(0.3)

        def graph():
            images = fn.decoders.image(fn.readers.file(files=["a"] * 99)[0])
            return fn.resize(fn.gaussian_blur(images, window_size=41), size=[224, 224])

        pipe, lingering = pipeline_def(graph, batch_size=4, num_threads=2)(), Lingering()
        print(len(pipe.run()[0]))
    """
    assert output_of(tmp_path, program) == "4"


def test_closing_a_pool_stops_its_chain():
    pool, chain, done = ThreadPool(1), Chain(np.full(50, 10**6)), []

    def run_task(task, *_):
        done.append(task)
        if len(done) == 3:
            pool.close(0)

    add_python_stage(chain, run_task, Memory(np.zeros((50, 2), np.int64)))
    with pytest.raises(PipelineError, match="closed"):
        chain.start(pool).wait()
    assert len(done) == 3


@needs_fork
def test_a_pipeline_whose_build_started_threads_runs_in_a_child(tmp_path):
    for name in "ab":
        write_recordio(tmp_path / name, enumerate([encode(photo(300, 300))] * 16))
    program = """
        def graph():
            images = fn.decoders.image(fn.readers.mxnet(path=["a.rec", "b.rec"])[0])
            return fn.resize(images, size=[224, 224])

        pipe = pipeline_def(graph, batch_size=8, num_threads=2)()
        pipe.build()
        print(threading.active_count() > 1, exit_code(fork(pipe.run)), len(pipe.run()[0]))
    """
    assert output_of(tmp_path, program) == "True 0 8"


@needs_fork
def test_a_fork_while_a_kernel_is_compiled(tmp_path):
    program = """
        make = pipeline_def(lambda: fn.readers.file(files=[__file__]), batch_size=2)
        pipe = make()
        pipe.schedule_run()
        while "numba" not in sys.modules:
            time.sleep(0.001)
        print(exit_code(fork(lambda: make().run())), len(pipe.run()[0]))
    """
    assert output_of(tmp_path, program, FEEDLINE_CACHE_DIR=str(tmp_path / "cache")) == "0 2"


@needs_fork
def test_a_fork_while_a_pipeline_imports_a_library(tmp_path):
    (tmp_path / "slow.py").write_text("import time\ntime.sleep(1)")
    program = """
        def step(value):
            import slow
            return value

        graph = lambda: fn.python_function(fn.ones(shape=1), function=step)
        make = pipeline_def(graph, batch_size=2)
        pipe = make()
        pipe.schedule_run()
        while "slow" not in sys.modules:
            time.sleep(0.001)
        print(exit_code(fork(lambda: make().run())))
    """
    assert output_of(tmp_path, program) == "0"
