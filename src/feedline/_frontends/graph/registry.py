"""Imports every module that may declare an operator, so a declaration is all that one needs."""

import importlib
import pkgutil
import re

from feedline import _datasets, _operators

for _package in (_operators, _datasets):
    for _module in pkgutil.walk_packages(_package.__path__, f"{_package.__name__}."):
        if not re.search(r"\.gpu(_\w+)?$", _module.name):  # device forms wait for a GPU
            importlib.import_module(_module.name)
