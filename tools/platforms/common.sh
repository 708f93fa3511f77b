# Shared by the scripts beside it. Each takes a folder, and leaves there a `python` that has
# feedline's dependencies and imports feedline itself from this clone.
set -euo pipefail
REPO=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
rm -rf "$1" && mkdir -p "$1"
HOME_OF_PYTHON=$(cd "$1" && pwd)
PACKAGES=("$REPO[audio,lmdb,video]" pytest pytest-timeout google-crc32c)

# Install wheels that are for another platform. The arguments are a folder, and pip's options.
install_foreign() {
  local folder=$1 && shift
  python3 -m pip install --quiet --no-compile --no-warn-conflicts --only-binary :all: --target "$folder" "$@" "${PACKAGES[@]}"
  rm -r "$folder/feedline"
}

# Make `python` from the lines of shell on standard input.
write_python() {
  { printf '#!/bin/sh\nunset PYTHONDONTWRITEBYTECODE\n' && cat; } > "$HOME_OF_PYTHON/python"
  chmod +x "$HOME_OF_PYTHON/python"
}
