# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Brings the products of lab/build.mk up to date, and says where they are."""

import functools
import os
import subprocess
from pathlib import Path

from lab.errors import LabError

CHECKOUT = Path(__file__).resolve().parent.parent
BUILD = CHECKOUT / "build"


@functools.cache
def make(target: str, kernel: str = "stock") -> None:
    """Builds a target if it is stale.  One process looks only once."""
    if subprocess.run([CHECKOUT / "lab/make", f"KERNEL={kernel}", target]).returncode:
        raise LabError(f"building {target} failed")


def qemu() -> Path:
    make("qemu")
    return BUILD / "qemu/qemu-system-x86_64"


def program(name: str) -> Path:
    make(f"build/bin/{name}")
    return BUILD / "bin" / name


def provider() -> Path:
    """The files that installing the native provider changes, under a root of their own."""
    make("provider")
    return BUILD / "provider/root"


def module_directory(name: str, kernel: str) -> Path:
    """With LAB_COPY=NAME, the driver comes from the changed copy in build/copies/NAME."""
    copy = os.environ.get("LAB_COPY")
    return BUILD / kernel / (f"{name}-{copy}" if copy and name in ("hermon", "kunit") else name)


def module(name: str, kernel: str) -> Path:
    directory = module_directory(name, kernel)
    make(f"module-{directory.name}", kernel)
    first = (directory / "modules.order").read_text().splitlines()[0]
    return directory / Path(first).with_suffix(".ko").name
