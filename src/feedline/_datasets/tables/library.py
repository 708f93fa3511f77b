"""pyarrow, which is an extra."""

import functools
from typing import Any

from feedline._core.extras import import_extra


@functools.cache
def pyarrow() -> Any:
    """Import all that we use of it now, so that no background thread has to."""
    for part in ("", ".compute", ".ipc", ".parquet"):
        import_extra(f"pyarrow{part}", "parquet")
    return import_extra("pyarrow", "parquet")
