# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=sh
# For lab/cross/build.mk: compilers for other machines under root/, a clean kernel
# source under src/, and a shell for arm64.

echo "== fetching the compilers"
"${lab:?}/recipes/unpack" trixie gcc-aarch64-linux-gnu libc6-dev-arm64-cross gcc-powerpc64-linux-gnu

echo "== fetching Debian's kernel source"
rm -rf src ./*.deb
mkdir src
ARCHITECTURE=arm64 "$lab/recipes/fetch" download linux-source-6.12 busybox-static
dpkg-deb --fsys-tarfile linux-source*.deb | tar -xO ./usr/src/linux-source-6.12.tar.xz |
	tar -xJ -C src --strip-components=1
dpkg-deb --fsys-tarfile busybox*.deb | tar -xO ./usr/bin/busybox >busybox
chmod +x busybox
rm ./*.deb
