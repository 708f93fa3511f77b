#!/usr/bin/env bash
# Free-threaded Python 3.14, with the newest release of each dependency.
source "$(dirname "$0")/common.sh"
cd "$HOME_OF_PYTHON"
micromamba create -q -y -r "$PWD/mamba" -p "$PWD/py" -c conda-forge python-freethreading=3.14 pip > /dev/null
py/bin/python -m pip install --quiet --editable "${PACKAGES[@]}"
write_python <<< "exec \"$PWD/py/bin/python\" \"\$@\""
