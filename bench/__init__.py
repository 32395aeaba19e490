# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""hermon beside mlx4, by what each costs the host."""
