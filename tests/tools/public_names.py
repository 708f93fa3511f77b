"""Print the names in the installed DALI's public modules that feedline lacks, one a line.

python tests/tools/public_names.py REGEX   for the modules, such as "plugin.jax", that match
"""

import ast
import importlib
import inspect
import re
import sys
import warnings
from pathlib import Path

import nvidia.dali

ROOT = "nvidia.dali"
FOLDER = Path(nvidia.dali.__file__).parent


def is_public(path):
    return not any(part.startswith("_") for part in path.split("."))


def public_modules():
    """Those that have a file, and those that were generated as the files were imported."""
    for file in sorted(FOLDER.rglob("*.py")):
        path = ".".join(file.relative_to(FOLDER).with_suffix("").parts)
        yield re.sub(r"\.?__init__$", "", path)
    yield from sorted(name[len(ROOT) + 1 :] for name in sys.modules if name.startswith(ROOT + "."))


def imported(root, path):
    return importlib.import_module(f"{root}.{path}".rstrip("."))


def names_of(module):
    """Leave out what a module only imports, unless that is from a private one."""
    for name in filter(is_public, dir(module)):
        value = getattr(module, name)
        home = str(getattr(value, "__module__", None) or module.__name__)
        if inspect.ismodule(value) or not home.startswith(ROOT):
            continue
        is_native = home == f"{ROOT}.backend_impl" and module.__name__ == f"{ROOT}.backend"
        if home == module.__name__ or is_native or not is_public(home):
            yield name, value


def names_in_source(path):
    """For the TensorFlow plugin, whose import needs a library that is built by hand."""
    for node in ast.parse((FOLDER / (path.replace(".", "/") + ".py")).read_text()).body:
        targets = [each.id for each in getattr(node, "targets", ()) if isinstance(each, ast.Name)]
        for name in [*targets, *filter(None, [getattr(node, "name", None)])]:
            if is_public(name):
                yield name, None


def has_member(owner, name):
    """Count what the constructor sets, where DALI has a property."""
    codes = [getattr(vars(each).get("__init__"), "__code__", None) for each in owner.__mro__]
    is_annotated = any(name in inspect.get_annotations(each) for each in owner.__mro__)
    is_set = any(name in code.co_names for code in codes if code)
    return name in dir(owner) or hasattr(owner, name) or is_annotated or is_set


def missing_from(path):
    found = names_in_source(path) if path == "plugin.tf" else names_of(imported(ROOT, path))
    theirs = list(found)
    try:
        ours = imported("feedline", path)
    except ModuleNotFoundError:
        yield from [path] if theirs else []
        return
    for name, value in theirs:
        if not hasattr(ours, name):
            yield f"{path}.{name}"
        elif inspect.isclass(value) and inspect.isclass(own := getattr(ours, name)):
            members = getattr(value, "__members__", None) or dir(value)
            yield from (
                f"{path}.{name}.{member}"
                for member in members
                if is_public(member) and not has_member(own, member)
            )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    seen = set()
    for path in public_modules():
        if path not in seen and is_public(path) and re.fullmatch(sys.argv[1], path):
            seen.add(path)
            print(*(f"{name.lstrip('.')}\n" for name in missing_from(path)), sep="", end="")
    assert seen, "no module matches"
