"""Finds a kernel's cubin on disk, or else builds it. That needs no GPU and no driver."""

import functools
from pathlib import Path

import llvmlite

from feedline._compiler import loader
from feedline._cuda.kernel import DeviceKernel


@functools.cache
def cache_folder() -> Path:
    """Return the folder for this version of the back end and of the code that it shares."""
    package = Path(__file__).parent
    folders = package, package.parent / "_codecs", package.parent / "_imaging"
    sources = [path for folder in folders for path in folder.rglob("*.py")]
    return loader.cache_folder() / f"cuda-{loader.digest_of(llvmlite.__version__, sources)}"


def assemble(ptx: str, architecture: str) -> bytes:
    from cuda.core import Program, ProgramOptions

    return bytes(Program(ptx, "ptx", ProgramOptions(arch=architecture)).compile("cubin").code)


def cubin_of(kernel: DeviceKernel, architecture: str) -> bytes:
    def build() -> bytes:
        from feedline._cuda.compiler import compile_ptx

        return assemble(compile_ptx(kernel), architecture)

    with loader.compiling:
        return loader.cached(cache_folder() / f"{kernel.name}.{architecture}.cubin", build)
