# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=sh
# Debian's kernel source with the checkers of debug.config: its bzImage, and
# lib/modules/RELEASE with its build link.
# An interrupted build carries on where it stopped.

if [ ! -e configured ]; then
	echo "== fetching Debian's kernel source"
	rm -rf src ./*.deb
	"${lab:?}/recipes/fetch" download linux-source-6.12
	mkdir src
	dpkg-deb --fsys-tarfile ./*.deb | tar -xO ./usr/src/linux-source-6.12.tar.xz |
		tar -xJ -C src --strip-components=1
	rm ./*.deb

	echo "== configuring"
	grep -v '^#' "$lab/recipes/debug.unchecked" | while read -r path; do
		object=${path##*/}
		echo "KASAN_SANITIZE${object:+_$object} := n" >>"src/${path%/*}/Makefile"
	done
	sed -i -f "$lab/recipes/debug.sed" src/kernel/dma/debug.c src/drivers/iommu/dma-iommu.c
	make -C src KCONFIG_ALLCONFIG="$lab/recipes/debug.config" allnoconfig
	if grep '^CONFIG' "$lab/recipes/debug.config" | grep -vxFf src/.config; then
		echo "Kconfig dropped the options above"
		exit 1
	fi
	touch configured
fi

echo "== compiling (about 25 minutes on 2 cores)"
make -C src -j "$(nproc)" bzImage modules
make -C src INSTALL_MOD_PATH="$PWD" modules_install
