# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=sh
# QEMU's objects, from Debian's source.  Each checkout links them with its own
# model (lab/build.mk).  An interrupted build carries on where it stopped.

if [ ! -e configured ]; then
	echo "== fetching Debian's QEMU source"
	rm -rf src obj qemu_*
	"${lab:?}/recipes/fetch" source --download-only qemu
	dpkg-source --no-copy -x qemu_*.dsc src
	rm qemu_*
	cp "$lab/recipes/qemu.devices" src/configs/devices/x86_64-softmmu/lab.mak
	sed -i -f "$lab/recipes/qemu.sed" src/accel/tcg/cputlb.c

	echo "== configuring"
	mkdir obj
	(cd obj && ../src/configure --target-list=x86_64-softmmu \
		--without-default-features --without-default-devices \
		--with-devices-x86_64=lab --disable-download --disable-install-blobs \
		--enable-tcg --enable-kvm --enable-virtfs --enable-attr \
		--disable-debug-info --disable-qom-cast-debug --disable-werror \
		--firmwarepath=/usr/share/qemu:/usr/share/seabios)
	touch configured
fi

echo "== compiling (about 4 minutes on 2 cores)"
ninja -C obj -j "$(nproc)" qemu-system-x86_64
