"""Decides which instructions kernels are compiled for, without touching Numba's own settings."""

import functools
import os
from dataclasses import dataclass

import llvmlite.binding as llvm


@dataclass(frozen=True)
class Processor:
    name: str
    features: str

    def has(self, feature: str) -> bool:
        return f"+{feature}" in self.features.split(",")

    @property
    def is_x86(self) -> bool:
        return llvm.get_process_triple().startswith("x86")

    @property
    def lanes(self) -> int:
        """How many 32-bit values a vector holds. LLVM splits vectors to fit narrower registers."""
        return 16 if self.has("avx512bw") else 8


def _choose_processor() -> Processor:
    name = llvm.get_host_cpu_name()
    try:
        features = dict(llvm.get_host_cpu_features())
    except RuntimeError:  # LLVM cannot list them on every platform; the name then implies them
        features = {}
    vectors = os.environ.get("FEEDLINE_VECTORS", "auto")
    if vectors not in ("auto", "512", "256", "portable"):
        raise ValueError(f"FEEDLINE_VECTORS must be auto, 512, 256 or portable; got {vectors!r}.")
    if vectors == "portable":
        return Processor("generic", "")
    # On Intel cores, 512-bit instructions lower the clock and close an execution port, which
    # slows the scalar Huffman loop around them. AMD's cores pay neither price.
    if vectors == "256" or (vectors == "auto" and not name.startswith("znver")):
        for feature in features:
            features[feature] &= not feature.startswith(("avx512", "avx10", "amx"))
    flags = (f"{'+' if on else '-'}{feature}" for feature, on in sorted(features.items()))
    return Processor(name, ",".join(flags))


PROCESSOR = _choose_processor()


@functools.cache
def _target() -> llvm.Target:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.Target.from_triple(llvm.get_process_triple())


def target_machine() -> llvm.TargetMachine:
    """Return a new target machine, whose code LLVM's JIT linker can load at any address."""
    return _target().create_target_machine(
        cpu=PROCESSOR.name,
        features=PROCESSOR.features,
        opt=3,
        reloc="static" if PROCESSOR.is_x86 else "default",
        codemodel="jitdefault",
        jit=True,
    )
