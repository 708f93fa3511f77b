"""Compile every kernel for Apple's arm64 processors. Nothing is run, as there is no emulator."""

import importlib
import itertools
import pkgutil
import re

import llvmlite.binding as llvm
import numba.core.registry
import numpy as np
from numba.core.errors import NumbaError

MACH_O_ARM64 = bytes.fromhex("cffaedfe0c000001")
ELEMENTS = [np.dtype(name) for name in ("uint8", "float32", "int32", "int64", "int16")]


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
    for module in pkgutil.walk_packages(feedline.__path__, "feedline.", lambda name: None):
        path = module.module_finder.find_spec(module.name).origin
        with open(path, encoding="utf-8") as source:
            if re.search(r"^@kernel\(", source.read(), re.MULTILINE):
                values = vars(importlib.import_module(module.name)).values()
                found |= {each: None for each in values if isinstance(each, Kernel)}
    return list(found)


def object_file(kernel):
    """Compile it for the first types of element that it takes."""
    from feedline._compiler.compiler import compile_kernel

    faults = []
    for source, target in itertools.product(ELEMENTS, repeat=2):
        try:
            return compile_kernel(kernel.function, kernel.job, source, target, "kernel")
        except (NumbaError, TypeError) as error:
            faults.append(error)
    raise faults[0]


if __name__ == "__main__":
    pretend_to_be_a_mac()
    files = list(map(object_file, kernels()))
    assert files and all(file.startswith(MACH_O_ARM64) for file in files)
    print(f"{len(files)} kernels compiled for macOS on arm64")
