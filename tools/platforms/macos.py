"""Compile every kernel for Apple's arm64 processors. Nothing is run, as there is no emulator."""

import importlib
import re
import subprocess
import sys
from pathlib import Path

import llvmlite.binding as llvm
import numba.core.registry
import numpy as np

MACH_O_ARM64 = bytes.fromhex("cffaedfe0c000001")
CASES = Path(__file__).parents[2] / "tests" / "conformance" / "operators.py"


def pretend_to_be_a_mac():
    numba.core.registry.cpu_target.target_context.refresh()  # which needs the true processor
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    llvm.get_process_triple = lambda: "arm64-apple-darwin23.0.0"
    llvm.get_host_cpu_name = lambda: "apple-m1"
    llvm.get_host_cpu_features = lambda: dict.fromkeys(["neon", "crc", "fp-armv8"], True)


def kernels():
    import feedline
    from feedline._compiler.kernel import Kernel

    found = {}
    package = Path(feedline.__file__).parent
    for path in sorted(package.rglob("*.py")):
        if re.search(r"^@kernel\(", path.read_text("utf-8"), re.MULTILINE):
            name = ".".join(path.relative_to(package.parent).with_suffix("").parts)
            values = vars(importlib.import_module(name)).values()
            found |= {each: None for each in values if isinstance(each, Kernel)}
    return list(found)


def compiled_here():
    """Return the names of the kernels' object files, which have their types of element."""
    subprocess.run([sys.executable, CASES], check=True, stdout=subprocess.DEVNULL)
    script = "from feedline._compiler.loader import cache_folder; print(cache_folder())"
    folder = subprocess.check_output([sys.executable, "-c", script], text=True).strip()
    return " ".join(path.name for path in Path(folder).glob("*.o"))


def object_files(kernel, names):
    """Compile it for each pair of types that the operator cases use, or else for bytes."""
    from feedline._compiler.compiler import compile_kernel

    function = kernel.function
    symbol = f"{function.__module__}.{function.__name__}".replace(".", "_")
    pairs = re.findall(rf"\b{symbol}_([a-z]+\d*)_([a-z]+\d*)\.", names)
    for pair in sorted(set(pairs)) or [("uint8", "uint8")]:
        yield compile_kernel(function, kernel.job, *map(np.dtype, pair), "kernel")


if __name__ == "__main__":
    names = compiled_here()
    pretend_to_be_a_mac()
    files = [file for kernel in kernels() for file in object_files(kernel, names)]
    assert files and all(file.startswith(MACH_O_ARM64) for file in files)
    print(f"{len(files)} forms of {len(kernels())} kernels compiled for macOS on arm64")
