"""Finds a kernel's cubin on disk, or else builds it. That needs no GPU and no driver."""

import functools
from pathlib import Path

import llvmlite

from feedline._compiler import loader
from feedline._cuda.kernel import DeviceKernel


@functools.cache
def cache_folder() -> Path:
    """Return the folder for this compiler and this back end: any edit selects a new one."""
    sources = Path(__file__).parent.glob("*.py")
    return loader.cache_folder() / f"cuda-{loader.digest_of(llvmlite.__version__, sources)}"


def cache_path(kernel: DeviceKernel, ending: str) -> Path:
    """Return a path that depends on the kernel's module, and on all that it imports."""
    version = loader.digest_of(kernel.name, loader.sources_of(kernel.function.__module__))
    return cache_folder() / f"{kernel.name}.{version}.{ending}"


def assemble(ptx: str, architecture: str) -> bytes:
    from cuda.core import Program, ProgramOptions

    return bytes(Program(ptx, "ptx", ProgramOptions(arch=architecture)).compile("cubin").code)


def cubin_of(kernel: DeviceKernel, architecture: str) -> bytes:
    def build() -> bytes:
        from feedline._cuda.compiler import compile_ptx

        return assemble(compile_ptx(kernel), architecture)

    with loader.compiling:
        return loader.cached(cache_path(kernel, f"{architecture}.cubin"), build)
