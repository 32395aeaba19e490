# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=sh
# The kernel that Debian 13's backports hold when this part is built.
"${lab:?}/recipes/debian-kernel" trixie-backports
