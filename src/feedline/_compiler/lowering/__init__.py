"""Teaches Numba the names in `language`. Only feedline's own types and functions are affected."""

import importlib
import pkgutil

for _module in pkgutil.iter_modules(__path__, f"{__name__}."):
    importlib.import_module(_module.name)
