# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""clang-tidy at the depth that the rest of the project gets, which ibdm/.clang-tidy cuts short."""

import subprocess

import pytest

from lab import CHECKOUT


@pytest.mark.sweep
@pytest.mark.parametrize("pattern", ["ibdm/**/*.c", "tests/ibdm/*.c"])
def test_the_whole_search_finds_nothing(pattern):
    result = subprocess.run(
        ["clang-tidy", "--quiet", "--config-file=.clang-tidy", *CHECKOUT.glob(pattern), "--",
         "-std=gnu11", "-O2", "-D_GNU_SOURCE", "-Iibdm/include", "-Iibdm/lib", "-Iibdm/cli",
         "-Imodel"], cwd=CHECKOUT, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
