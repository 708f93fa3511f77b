"""Writes the stubs and the reference, from the operators' declarations and the docstrings.

`make generate` runs this. With `--check` it only says whether they are stale.
"""

import sys

from generating import ROOT, classes, operators, stubs


def main():
    for path, text in (*stubs.stubs(), *operators.reference(), *classes.reference()):
        if "--check" not in sys.argv:
            path.parent.mkdir(exist_ok=True)
            path.write_text(text, "utf-8", newline="\n")
        elif not path.exists() or path.read_text("utf-8") != text:
            sys.exit(f"{path.relative_to(ROOT)} is stale: run `make generate`.")


if __name__ == "__main__":
    main()
