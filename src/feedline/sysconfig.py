"""DALI says here how to compile C++ operators. feedline has no C++ to compile them against."""

from typing import NoReturn

from feedline._core.errors import PipelineError


def _refuse() -> NoReturn:
    raise PipelineError(
        "feedline has no C++ headers or libraries. "
        "Write operators with `fn.python_function` or `numba_function`."
    )


get_include_dir = get_lib_dir = get_include_flags = get_compile_flags = get_link_flags = _refuse
