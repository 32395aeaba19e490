# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=sh
# The kernel's style checker, which Debian ships only with the kernel's source.

echo "== fetching Debian's kernel source"
rm -f ./*.deb
"${lab:?}/recipes/fetch" download linux-source-6.12
dpkg-deb --fsys-tarfile ./*.deb | tar -xO ./usr/src/linux-source-6.12.tar.xz |
	tar -xJ --strip-components=2 --wildcards '*/scripts/checkpatch.pl' \
		'*/scripts/spelling.txt' '*/scripts/const_structs.checkpatch'
rm ./*.deb
