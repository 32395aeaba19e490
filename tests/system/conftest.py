# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
import pytest

from tests.system import recovery


@pytest.fixture
def hasty_subnet_manager(guest):
    recovery.hasten_sweeps(guest)
