"""Compiling, the self-test, and the ways in which the back end stays off."""

import os
import re
import subprocess
import sys
from pathlib import Path

import cupy
import numpy as np
import pytest
from cupy import cuda
from cupy.host_kernels import launcher
from support import photo, pipeline, samples

from feedline import fn
from feedline._core.graph.device_forms import DEVICE_FORMS
from feedline._cuda import binaries, self_test
from feedline._cuda.compiler import compile_ptx
from feedline._cuda.kernel import KERNELS, launch_table
from feedline._imaging.copying.gpu_kernels import copy_region

# Importing every device form finds any that is misnamed, and declares all the kernels.
FORMS = [form.code for form in list(DEVICE_FORMS.values()) if form.module]


@pytest.mark.parametrize("kernel", KERNELS.values(), ids=KERNELS)
def test_every_kernel_builds_for_sm_90(kernel):
    ptx = compile_ptx(kernel)
    assert f".entry {kernel.name}(" in ptx and ".extern" not in ptx
    assert not re.search(r"\b(add|sub|mul)\.f(32|64)", ptx)  # the assembler would fuse those
    name = kernel.function.__name__  # most GPUs are slow at doubles, so only these may have them
    assert ".f64" not in ptx or re.match(
        "list_taps|warp_|draw_|sprinkle|find_|round_to|.*_step|.*_sound", name
    )
    assert binaries.assemble(ptx, "sm_90").startswith(b"\x7fELF")


@pytest.mark.parametrize("fault", ["none", "too long", "misaligned", "host", "other GPU"])
def test_the_stand_in_notices_a_bad_access(fault):
    with cuda.Device(fault == "other GPU"):
        source = cuda.Memory(64)
    target, table, host = cuda.Memory(64), cuda.Memory(1024), np.zeros(64, np.uint8)
    address = {"misaligned": source.ptr + 2, "host": host.ctypes.data}.get(fault, source.ptr)
    count = 17 if fault == "too long" else 8
    jobs = copy_region.jobs(1, threads=count, source=(address, 999), target=(target.ptr, 999))
    box = jobs["box"]
    box["axes"], box["item_size"], box["shape"], box["source_strides"] = 1, 4, count, 4
    listed, _ = launch_table(jobs)
    cuda.runtime.memcpyAsync(table.ptr, listed.ctypes.data, listed.nbytes, 4, 1)
    cuda.runtime.deviceSynchronize()
    if fault == "none":
        launcher(copy_region)(0, table.ptr, 1, 1)
        return
    with pytest.raises(RuntimeError, match="illegal access"):
        launcher(copy_region)(0, table.ptr, 1, 1)


def python(code, **variables):
    result = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | variables, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return result


def test_the_real_cupy_has_the_names_that_the_stand_in_has():
    driver = Path(binaries.__file__).with_name("driver.py").read_text()
    names = {*cupy.FUNCTIONS, "fft.rfft", "cuda.Module.load", "cuda.Module.get_function"}
    names |= {"cuda.Stream.use", "cuda.Device.compute_capability", "cuda.MemoryPool.set_limit"}
    names |= {*re.findall(r"\bcupy\.([\w.]+)", driver)}
    names |= {f"cuda.runtime.{name}" for name in re.findall(r"_runtime\.(\w+)", driver)}
    names |= {f"cuda.driver.{name}" for name in re.findall(r"_contexts\.(\w+)", driver)}
    python(
        f"import cupy, operator; operator.attrgetter(*{names})(cupy)\n"
        "assert cupy.__version__ != 'stand-in'"
    )


FLIP = """
import sys, numpy as np, feedline
from feedline import fn
{}
def graph():
    return fn.flip(fn.external_source([np.uint8([[[[1], [2]]]])], layout="HWC").gpu())
(batch,) = feedline.pipeline_def(graph)(batch_size=1).run()
assert batch.as_cpu().as_array().ravel().tolist() == [2, 1]
print(sorted({{"cupy", "cuda", "feedline._cuda"}} & set(sys.modules)))
"""
HAS_DRIVER = "feedline._runtime.devices.has_cuda_driver = lambda: {}"


@pytest.mark.parametrize(
    ("has_driver", "switch", "reason"), [(False, "1", "no NVIDIA driver"), (True, "0", "CUDA is 0")]
)
def test_nothing_of_cuda_is_imported_unless_it_can_be_used(has_driver, switch, reason):
    result = python(FLIP.format(HAS_DRIVER.format(has_driver)), FEEDLINE_CUDA=switch)
    assert result.stdout == "[]\n" and reason in result.stderr


def test_the_real_cupy_with_no_gpu_leaves_the_work_on_the_cpu():
    code = FLIP.format(HAS_DRIVER.format(True))
    assert "CUDA does not start" in python(code, FEEDLINE_CUDA="1", CUDA_VISIBLE_DEVICES="").stderr


@pytest.fixture
def untested(monkeypatch, tmp_path):
    """Have the self-test run. Return a function that adds to the start of its process."""
    monkeypatch.setenv("FEEDLINE_CUDA", "1")
    monkeypatch.setattr(self_test, "cache_folder", lambda: tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    self_test.passes.cache_clear()
    yield lambda code: (tmp_path / "sitecustomize.py").write_text(f"import pretend\n{code}")
    self_test.passes.cache_clear()


def run_and_find_gpu():
    image = photo(5, 6)

    def graph():
        return fn.flip(fn.external_source([[image]], layout="HWC").gpu()) + np.uint8(1)

    (batch,) = pipeline(graph, 1).run()
    np.testing.assert_array_equal(samples(batch)[0], image[:, ::-1] + 1)
    return cuda.is_device_address(batch.data_ptr())


def test_a_gpu_that_passes_is_tested_once(untested, tmp_path, caplog):
    untested("")
    assert run_and_find_gpu()
    untested("import os; os._exit(1)")
    self_test.passes.cache_clear()
    assert run_and_find_gpu() and not caplog.text and len(list(tmp_path.glob("*.passed"))) == 2


@pytest.mark.parametrize(
    ("fault", "cause", "uses_gpu"),
    [
        ("import cupy; cupy.cuda.launcher = lambda _: max", "differs from the CPU's", False),
        ("import os; os._exit(3)", "exit status 3", False),
        ("import cupy; del cupy.fft", "for arrays.*fft", True),
    ],
)
def test_a_gpu_that_fails_is_reported_once(untested, caplog, fault, cause, uses_gpu):
    untested(fault)
    assert run_and_find_gpu() == run_and_find_gpu() == uses_gpu
    assert len(caplog.records) == 1 and re.search(cause, caplog.text)
