#!/usr/bin/env bash
# Python for Windows under Wine, which is installed from Debian's packages if it is missing.
source "$(dirname "$0")/common.sh"
cd "$HOME_OF_PYTHON"
if [ ! -x /usr/lib/wine/wine64 ]; then
  apt-get -qq update && apt-get -qq install -y --no-install-recommends wine64 wine > /dev/null
fi
micromamba create -q -y -r "$PWD/mamba" -p "$PWD/py" --platform win-64 -c conda-forge python=3.12 > /dev/null
# pip judges markers by the host, so it would leave out colorama.
install_foreign py/Lib/site-packages --python-version 3.12 --platform win_amd64 --ignore-requires-python colorama
rm -f py/DLLs/_wmi.pyd  # it calls a function that Wine 8 lacks, and `platform` does without it

# ucrtbase=n picks Microsoft's C library: Wine's lacks functions that NumPy calls.
write_python <<END
export WINEPREFIX="$PWD/prefix" WINEDEBUG=-all WINEDLLOVERRIDES="ucrtbase=n,b;mscoree,mshtml=;winedbg.exe=d"
export WINEPATH="Z:$PWD/py;Z:$PWD/py/Library/bin" PYTHONPATH="Z:$REPO/src" LC_ALL=C.UTF-8
exec /usr/lib/wine/wine64 "$PWD/py/python.exe" "\$@"
END
