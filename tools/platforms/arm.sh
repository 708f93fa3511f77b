#!/usr/bin/env bash
# Debian's Python for arm64 under qemu, as a Neoverse N1. Nothing is installed outside the folder.
source "$(dirname "$0")/common.sh"
cd "$HOME_OF_PYTHON"
mkdir -p apt/{lists,archives}/partial root/proc qemu && : > apt/status
apt=(apt-get -qq -o Dir::State::Lists="$PWD/apt/lists" -o Dir::State::status="$PWD/apt/status"
  -o Dir::Cache="$PWD/apt" -o APT::Sandbox::User="$(id -un)"
  -o APT::Architectures::=amd64 -o APT::Architectures::=arm64)
"${apt[@]}" update
(cd qemu && "${apt[@]}" download qemu-user-static:amd64 && dpkg -x ./*.deb .)
"${apt[@]}" -o APT::Architecture=arm64 install -y --download-only --no-install-recommends \
  python3.11 libstdc++6 zlib1g > /dev/null
for package in apt/archives/*.deb; do dpkg -x "$package" root; done
install_foreign site --python-version 3.11 --platform=manylinux{_2_28,_2_27,2014}_aarch64

# LLVM names the processor from this file, and qemu would show it the host's.
cat > root/proc/cpuinfo <<END
processor	: 0
Features	: fp asimd evtstrm aes pmull sha1 sha2 crc32 atomics fphp asimdhp cpuid asimdrdm lrcpc dcpop asimddp
CPU implementer	: 0x41
CPU architecture: 8
CPU part	: 0xd0c
END

# -0 makes this script sys.executable, so that child processes are emulated too.
write_python <<END
export PYTHONHOME="$PWD/root/usr" PYTHONPATH="$REPO/src:$PWD/site\${PYTHONPATH:+:\$PYTHONPATH}"
export QEMU_CPU=neoverse-n1 PYTHONPYCACHEPREFIX="$PWD/bytecode"
exec "$PWD/qemu/usr/bin/qemu-aarch64-static" -L "$PWD/root" -0 "$PWD/python" "$PWD/root/usr/bin/python3.11" "\$@"
END
