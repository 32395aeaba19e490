# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs each TEST() of the C files here: the model on the host, under ASan and UBSan."""

import re
import subprocess
from pathlib import Path

import pytest

from lab import build

NAMES = [
    f"{suite}.{name}"
    for source in sorted(Path(__file__).parent.glob("*.c"))
    for suite, name in re.findall(r"^TEST\((\w+), (\w+)\)", source.read_text(), re.MULTILINE)
]


def model_test(*arguments):
    return subprocess.run([build.program("model-test"), *arguments], timeout=120, text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT)


def test_every_test_is_collected():
    assert sorted(model_test().stdout.split()) == sorted(NAMES)


@pytest.mark.parametrize("name", NAMES)
def test_model(name):
    result = model_test(name)
    assert result.returncode == 0, result.stdout
