# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=sh
# The oldest kernel that the driver supports: Debian 12's Linux 6.1.
"${lab:?}/recipes/debian-kernel" bookworm
