# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What is installed, and that the manual covers what the code has."""

import re

from tests.ibdm.installing import SOURCE, install, link_example, output
from tests.ibdm.simulation import ibdm, scan

MANUAL = (SOURCE / "ibdm.1").read_text().replace("\\-", "-")


def test_a_staged_install(tmp_path):
    stage = tmp_path / "stage"
    install(tmp_path, f"DESTDIR={stage}", "PREFIX=/opt/ib")
    prefix = stage / "opt/ib"
    version = output(prefix / "bin/ibdm", "--version").split()[1]
    assert {str(path.relative_to(prefix)) for path in stage.rglob("*") if path.is_file()} == {
        "bin/ibdm", "include/ibdm.h", "share/man/man1/ibdm.1", "lib/pkgconfig/libibdm.pc",
        "lib/libibdevmgt.so", "lib/libibdevmgt.so.1", f"lib/libibdevmgt.so.{version}"}
    assert str(stage) not in (prefix / "lib/pkgconfig/libibdm.pc").read_text()

    exported = re.findall(r" [A-Z] (\w+)@@IBDM_", output("nm", "-D", prefix / "lib/libibdevmgt.so"))
    declared = re.findall(r"^\w.*\b(ibdm_\w+)\(", (prefix / "include/ibdm.h").read_text(), re.M)
    assert set(exported) == set(declared) - {"ibdm_callback"}
    example = link_example(tmp_path, prefix, PKG_CONFIG_SYSROOT_DIR=stage)
    assert "[libibdevmgt.so.1]" in output("readelf", "-d", example)


def keys(value):
    if isinstance(value, dict):
        return set(value) | keys(list(value.values()))
    return set().union(*map(keys, value)) if isinstance(value, list) else set()


def test_the_manual_has_every_option_key_and_error():
    options = re.findall(r"(?<= )--?[A-Za-z]+", ibdm("", "--help").stdout)
    errors = re.findall(r'\] = \{ "([\w-]+)"', (SOURCE / "lib/error.c").read_text())
    words = {*options, *keys(scan("end 0").json), *errors} - {"ok", "invalid", "not-found"}
    assert len(words) > 60
    assert words - set(re.findall(r"[\w-]+", re.sub(r"\\f.", " ", MANUAL))) == set()
