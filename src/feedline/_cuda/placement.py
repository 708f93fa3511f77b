"""Chooses the GPU, and the steps of a plan that run on it."""

import functools
import logging
import os
import subprocess
import sys
from dataclasses import replace

from feedline._compiler.loader import digest_of
from feedline._core.cache_folder import publishing
from feedline._core.errors import PipelineError
from feedline._core.graph.node import Node, Port
from feedline._core.graph.schema import Reads, Role
from feedline._cuda import driver
from feedline._cuda.binaries import cache_folder
from feedline._engine.planning.plan import Plan
from feedline._operators.arithmetic.gpu import UFUNCS

_DECODERS = {f"decoders.image{kind}" for kind in ("", "_crop", "_random_crop", "_slice")}
_PRODUCERS = {
    *("resize", "random_resized_crop", "resize_crop_mirror", "tensor_resize"),
    *("rotate", "warp_affine", "experimental.warp_perspective"),
    *("gaussian_blur", "laplacian", "filter"),
}
_VIEWS = {"copy", "reshape", "reinterpret", "squeeze", "expand_dims", "permute_batch"}
_ARRAY_CODE = {
    *("_arithmetic", "normalize"),
    *("preemphasis_filter", "spectrogram", "mel_filter_bank", "mfcc", "to_decibels"),
    *(f"reductions.{name}" for name in ("sum", "mean", "mean_square", "rms", "min", "max")),
    *("reductions.variance", "reductions.std_dev"),
}
_SELF_TEST_SECONDS = 600  # it compiles the first kernels, perhaps beside every other rank


def has_gpu_form(node: Node) -> bool:
    name = node.schema.name
    if name == "_arithmetic":
        return node.constants["function"] in UFUNCS
    return node.schema.role is Role.STORE or name in _DECODERS | _PRODUCERS | _VIEWS | _ARRAY_CODE


def _data_inputs(node: Node) -> tuple[Port, ...]:
    """Return the inputs that a GPU form reads on the GPU. It reads the others on the host."""
    return node.inputs if node.schema.name == "_arithmetic" else node.inputs[:1]


def _chosen(plan: Plan, able: set[Node]) -> frozenset[Node]:
    """Keep what starts on the GPU there for as long as possible, and go back only to stay.

    So data comes down once at most, and goes up once after that, however the steps alternate.
    """
    starts: set[Node] = set()
    for node in plan.nodes:
        is_fed = node.schema.name == "_external_source" and node.device == "gpu"
        follows = any(port.node in starts for port in _data_inputs(node))
        if is_fed or (node in able and (follows or node.schema.name in _DECODERS)):
            starts.add(node)
    ends, needed_on_host = set(), set()
    for node in reversed(plan.nodes):
        if node in able and node not in needed_on_host:
            ends.add(node)
        if node.device != "cpu":
            stays = _data_inputs(node) if node in ends | starts else ()
            for position, port in enumerate(node.inputs):
                if port not in stays and node.schema.reads(position) is not Reads.Shaped:
                    needed_on_host.add(port.node)
    return frozenset(starts | ends)


@functools.cache
def _passes_self_test(number: int, part: str) -> bool:
    """Test in another process: a fault in a kernel would end all use of CUDA in this one."""
    if os.environ.get("FEEDLINE_CUDA") == "force":
        return True
    record = cache_folder() / f"{part}.{digest_of(driver.versions(number), ())}.passed"
    if record.exists():
        return True
    command = [sys.executable, "-m", "feedline._cli.self_test", str(number), part]
    paths = os.pathsep.join(filter(None, sys.path))
    try:
        if getattr(sys, "frozen", False):
            raise OSError("a frozen program cannot start Python; FEEDLINE_CUDA=force skips it.")
        subprocess.run(
            command,
            env={**os.environ, "FEEDLINE_CUDA": "force", "PYTHONPATH": paths},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_SELF_TEST_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError) as error:
        lines = (getattr(error, "stderr", None) or b"").decode(errors="replace").splitlines()
        cause = lines[-1] if lines and not lines[-1].startswith("feedline:") else error
        logging.getLogger("feedline").warning(
            "feedline: GPU %d failed the self-test for %s, so that work stays on the CPU: %s",
            *(number, part, cause),
        )
        return False
    try:
        with publishing(record):
            return True
    except OSError:  # the test then runs at each start
        return True


def place(plan: Plan, device_id: int | None) -> Plan:
    """Return the plan for a GPU, or the same one if the GPU fails its self-test."""
    number = driver.current_device() if device_id is None else device_id
    if not 0 <= number < (count := driver.device_count()):
        raise PipelineError(f"`device_id` is {number}, but the GPUs are numbered 0 to {count - 1}.")
    if not _passes_self_test(number, "images"):
        return plan
    able = {n for n in plan.nodes if n.device != "cpu" and has_gpu_form(n)} - plan.constants
    array_code = {node for node in able if node.schema.name in _ARRAY_CODE}
    if array_code and not _passes_self_test(number, "arrays"):
        able -= array_code
    on_gpu = _chosen(plan, able)
    # A CPU chain would make the GPU's part again, so it is given the finished pixels.
    leaving = {
        port
        for node in plan.nodes
        for position, port in enumerate(node.inputs)
        if port.node in on_gpu
        and node not in on_gpu
        and node.schema.reads(position) is Reads.Recipe
    }
    fused = {port: rule for port, rule in plan.fused.items() if port not in leaving}
    return replace(plan, fused=fused, gpu=number, on_gpu=on_gpu)
