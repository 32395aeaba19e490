# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=sh
# A minimal Debian 13, from the mirror that the host uses.  It passes through
# tar so that every file ends up the caller's own, with or without root.

echo "== bootstrapping Debian 13"
# A host that has not fetched its lists yet knows its repositories only by address.
# shellcheck disable=SC2016 # apt's own syntax
mirror=$({
	apt-get indextargets --format '$(REPO_URI)' 'Label: Debian'
	apt-get indextargets --format '$(REPO_URI)' --no-release-info | grep '://[^/]*/debian/$' || true
} | grep -m 1 '^http' || true)
apt-config dump Acquire::http::Proxy Acquire::https::Proxy >apt.conf
echo 'APT::Sandbox::User "root"; Acquire::Retries "3";' >>apt.conf
TMPDIR=/var/tmp mmdebstrap --variant=apt --architectures=amd64 \
	--include=fakeroot,ca-certificates --aptopt="$PWD/apt.conf" \
	--dpkgopt=force-unsafe-io trixie root.tar ${mirror:+"$mirror"}
rm -rf root
mkdir root
tar -xf root.tar -C root --no-same-owner --exclude='./dev/*'
rm root.tar
sed -n 's/^deb /deb-src /p' root/etc/apt/sources.list >root/etc/apt/sources.list.d/source.list
printf '#!/bin/sh\nexit 101\n' >root/usr/sbin/policy-rc.d
chmod +x root/usr/sbin/policy-rc.d
touch root/etc/hosts root/etc/resolv.conf
