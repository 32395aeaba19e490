# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""ibdm/Makefile, as a user or a packager runs it."""

import shlex
import subprocess

from lab import CHECKOUT

SOURCE = CHECKOUT / "ibdm"


def output(*command, **environment):
    return subprocess.run(["env", *(f"{name}={value}" for name, value in environment.items()),
                           *command], check=True, stdout=subprocess.PIPE, text=True).stdout


def install(directory, *variables):
    output("make", "-C", SOURCE, f"O={directory}/objects", "CFLAGS=-Werror", *variables, "install")


def link_example(directory, prefix, **environment):
    flags = output("pkg-config", "--cflags", "--libs", "libibdm",
                   PKG_CONFIG_PATH=prefix / "lib/pkgconfig", **environment)
    output("gcc", "-std=c99", "-pedantic", "-Wall", "-Werror", SOURCE / "example.c",
           *shlex.split(flags), f"-Wl,-rpath,{prefix}/lib", "-o", directory / "example")
    return directory / "example"


def build_example(directory):
    install(directory, f"PREFIX={directory}/prefix")
    return link_example(directory, directory / "prefix")
