#!/usr/bin/env bash
# The oldest NumPy and Numba that feedline takes.
source "$(dirname "$0")/common.sh"
cd "$HOME_OF_PYTHON"
python3 -m venv venv
venv/bin/pip install --quiet numpy==1.26.4 numba==0.61.2 --editable "${PACKAGES[@]}"
write_python <<< "exec \"$PWD/venv/bin/python\" \"\$@\""
