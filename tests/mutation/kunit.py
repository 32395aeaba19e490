# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""One KUnit suite as a pytest case, for mutants to name.  pytest does not find this by itself."""

import re

import pytest

from lab import ktap
from tests import driver_copy

SUITES = re.findall(r'\.name = "hermon_(\w+)"',
                    "".join(driver_copy.read("tests/kunit/*_test.c").values()))


@pytest.mark.guest(driver="none", kernel="debug")
@pytest.mark.parametrize("suite", SUITES)
def test_suite(guest, suite):
    guest.run(f"printf hermon_{suite} >/sys/module/kunit/parameters/filter_glob")
    guest.insmod("kunit")
    guest.run("rmmod hermon")
    assert not [case for case in ktap.parse(guest.dmesg()) if case.outcome == "failed"]
