# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=sh
# QEMU's objects for an arm64 machine, from the source in the part "qemu".

source=$("${lab:?}/setup" --path qemu)/src
if [ ! -e configured ]; then
	echo "== configuring"
	rm -rf obj
	mkdir obj
	printf 'CONFIG_%s=y\n' ARM_VIRT ARM_V7M >lab.mak
	devices=$(realpath --relative-to "$source/configs/devices/aarch64-softmmu" .)/lab
	(cd obj && "$source/configure" --target-list=aarch64-softmmu \
		--without-default-features --without-default-devices \
		--with-devices-aarch64="$devices" --disable-download --disable-install-blobs \
		--enable-tcg --enable-fdt --disable-debug-info --disable-qom-cast-debug --disable-werror)
	touch configured
fi

echo "== compiling (about 4 minutes on 2 cores)"
ninja -C obj -j "$(nproc)" qemu-system-aarch64
