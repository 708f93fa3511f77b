"""DALI loads C++ operators here. feedline cannot, and says so only when a program tries to."""

from typing import NoReturn

from feedline._core.errors import PipelineError


def load_library(library_path: str, global_symbols: bool = False) -> NoReturn:
    raise PipelineError(
        f"{library_path}: feedline cannot load DALI's C++ operators. "
        "Write them with `fn.python_function` or `numba_function`."
    )


def load_directory(plugin_dir_path: str, global_symbols: bool = False) -> NoReturn:
    load_library(plugin_dir_path)
