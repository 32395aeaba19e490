# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The guest fixture, tried on a test file of its own."""

import re
import shutil
import subprocess

from lab import CHECKOUT

TESTS = """
import pytest

pytestmark = pytest.mark.guest(driver="none", cpus=1)

def test_leaves_a_file(guest):
    guest.run("touch /tmp/first-boot")

def test_shares_the_boot(guest):
    guest.run("test -e /tmp/first-boot && echo 'BUG: allowed here' >/dev/kmsg")
    guest.expect_kernel("allowed here")

def test_is_failed_by_a_report(guest):
    guest.run("echo 'BUG: allowed here' >/dev/kmsg")

def test_has_a_new_boot(guest):
    guest.run("! test -e /tmp/first-boot")
"""


def test_a_report_fails_its_own_test_and_the_next_starts_clean(tmp_path):
    (tmp_path / "test_inner.py").write_text(TESTS)
    shutil.copy(CHECKOUT / "tests/conftest.py", tmp_path)
    output = subprocess.run(["pytest", "-v", "-c", CHECKOUT / "setup.cfg", tmp_path],
                            capture_output=True, text=True, timeout=900).stdout
    assert re.findall(r"::test_(\w+)\[\S+\] ([A-Z]+)", output) == [
        ("leaves_a_file", "PASSED"), ("shares_the_boot", "PASSED"),
        ("is_failed_by_a_report", "FAILED"), ("has_a_new_boot", "PASSED")], output
    assert re.search("the kernel reports: .*allowed here", output)
