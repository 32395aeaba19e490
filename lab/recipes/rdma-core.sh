# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=sh
# The source of the tree's rdma-core, which alone has the headers for providers.

echo "== fetching Debian's rdma-core source"
rm -rf src ./*.tar.*
# shellcheck disable=SC2016 # dpkg's own syntax
"${lab:?}/recipes/fetch" source --tar-only "rdma-core=$(dpkg-query -Wf '${source:Version}' libibverbs1)"
mkdir src
tar -xf ./*.orig.tar.* -C src --strip-components=1
rm ./*.tar.*
