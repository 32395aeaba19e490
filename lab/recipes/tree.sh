# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=sh
# The toolchain and the guests' root: the base plus tree.packages.  A finished
# tree never changes, since guests may be running from it.  A longer list starts
# from hard links to the newest tree that it includes.
. "${lab:?}/common.sh"

base=$(part_name base)
{ echo "$base"; essence "$lab/recipes/tree.packages" | tr -s ' ' '\n'; } | sort >contents
parent=$cache/$base
# shellcheck disable=SC2045 # the names are ours, and their order matters
for stamp in $(cd "$cache" && ls -tr tree-*/done 2>/dev/null); do
	older=$cache/${stamp%/done}
	[ -n "$(comm -23 "$older/contents" contents)" ] || parent=$older
done

echo "== installing packages"
rm -rf root
cp -al "$parent/root" root
# shellcheck disable=SC2016,SC2046 # one word a package, for the inner shell
(sandbox --bind root / --proc /proc --dev /dev --tmpfs /tmp --tmpfs /run --chdir / \
	--ro-bind-try /etc/resolv.conf /etc/resolv.conf --ro-bind-try /etc/hosts /etc/hosts \
	--unshare-ipc env DEBIAN_FRONTEND=noninteractive INITRD=No FAKEROOTDONTTRYCHOWN=1 \
	fakeroot sh -ec '
		apt-get update --error-on=any
		apt-get install -y --no-install-recommends --no-upgrade "$@"
		apt-get clean' sh $(grep -vx "$base" contents))
