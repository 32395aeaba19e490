# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Boots guests that hold modelled ConnectX cards.  docs/lab.md is the manual."""

from lab.agent import CommandError, Process, Result
from lab.build import CHECKOUT
from lab.config import Config
from lab.errors import LabError
from lab.guest import Guest

__all__ = ["CHECKOUT", "CommandError", "Config", "Guest", "LabError", "Process", "Result"]
