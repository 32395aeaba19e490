# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Installing as a user would: from a copy outside the checkout, with no lab in it."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from lab import CHECKOUT
from tests.system import hermonctl

[KDIR] = Path("/lib/modules").glob("*/build")
RELEASE = KDIR.parent.name
JOBS = f"-j{len(os.sched_getaffinity(0))}"
PACKAGES = ["hermon-dkms", "hermon-provider", "hermon-tools", "libibdevmgt-dev", "libibdevmgt1"]


def run(*argv, cwd=None):
    result = subprocess.run(argv, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                            text=True)
    assert result.returncode == 0, result.stdout[-4000:]
    return result.stdout


def files(root):
    return sorted(str(path.relative_to(root)) for path in root.rglob("*") if not path.is_dir())


@pytest.fixture
def archive(tmp_path):
    """What an archive of the checkout holds, less the lab."""
    source = tmp_path / "hermon"
    shutil.copytree(CHECKOUT, source, ignore=shutil.ignore_patterns(
        ".git", "build", "lab", "model", "tests", "bench", "*.o", "*.mod.c"))
    return source


@pytest.fixture
def clone(archive, tmp_path):
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "all"]):
        run(*git, *words, cwd=archive)
    run("git", "clone", "-q", archive.as_uri(), tmp_path / "clone")
    return tmp_path / "clone"


@pytest.mark.parametrize("target", [
    "install-programs", pytest.param("install", marks=pytest.mark.sweep)])
def test_install_and_uninstall(archive, tmp_path, target):
    root = tmp_path / "a root"
    run("make", JOBS, target, f"KDIR={KDIR}", f"DESTDIR={root}", cwd=archive)
    installed = files(root)
    assert {"usr/local/sbin/hermonctl", "usr/local/bin/ibdm"} <= set(installed)
    assert (f"lib/modules/{RELEASE}/updates/hermon.ko" in installed) == (target == "install")
    assert [name for name in installed if name.startswith("etc/")] == []
    assert run(root / "usr/local/sbin/hermonctl", "--version").startswith("hermonctl ")

    run("make", "uninstall", f"KDIR={KDIR}", f"DESTDIR={root}", cwd=archive)
    assert files(root) == []


def test_the_versions_agree():
    version = run("dpkg-parsechangelog", "-SVersion", cwd=CHECKOUT).strip()
    assert f'HERMON_VERSION "{version}"' in (CHECKOUT / "include/hermon_version.h").read_text()


def build_with_dkms(package, work):
    """On the host, since a compiler is slow in a guest.  Gives the module."""
    run("dpkg-deb", "--extract", package, work)
    [source] = (work / "usr/src").iterdir()
    (work / "dkms").mkdir()
    run("dkms", "build", source.name.replace("-", "/"), "-k", RELEASE,
        "--sourcetree", source.parent, "--dkmstree", work / "dkms")
    [module] = work.glob("dkms/hermon/*/*/*/module/hermon.ko*")
    return module


@pytest.mark.sweep
@pytest.mark.guest(driver="mlx4", memory=4096)
def test_a_new_user_tries_the_packages(guest, clone, tmp_path):
    rdma_core = run(CHECKOUT / "lab/setup", "--path", "rdma-core").splitlines()[-1]
    run("make", "deb", f"RDMA_CORE={rdma_core}/src", cwd=clone)
    packages = {name: next(clone.glob(f"build/deb/{name}_*.deb")) for name in PACKAGES}
    assert run("git", "status", "--short", cwd=clone) == ""
    run("lintian", "--allow-root", "--fail-on", "error,warning", *clone.glob("build/deb/*.changes"))

    module = build_with_dkms(packages.pop("hermon-dkms"), tmp_path / "dkms")
    for file in (module, *packages.values()):
        shutil.copy(file, guest.shared)
    guest.discard()
    guest.run("rm -f /var/lib/man-db/auto-update && "
              f"rm /run/modprobe.d/lab.conf && cd {guest.shared} && dpkg -i *.deb && "
              f"install -D -t /lib/modules/{RELEASE}/updates/dkms hermon.ko* && depmod",
              timeout=1800)
    guest.setenv({"PATH": f"/usr/sbin:/usr/bin:{guest.env['PATH']}"})
    assert guest.run("modprobe -R $(cat /sys/bus/pci/devices/$PCI_A/modalias)").stdout \
        == "mlx4_core\n"

    assert "(opensm) has it open" in hermonctl.run(guest, "switch", status=1)
    guest.stop_opensm()
    under_mlx4 = services_wanted(guest)
    hermonctl.run(guest, "switch --persist")
    assert services_wanted(guest) == under_mlx4
    assert "rdma-load-modules@infiniband.service" in under_mlx4
    assert hermonctl.run(guest, "selftest", prefix="RDMAV_DRIVERS=hermon").count("passed") == 4
    assert "libhermon" in guest.run("RDMAV_DRIVERS=hermon which-provider hermon_0").stdout

    guest.run("cd /etc/initramfs-tools && echo mlx4_core >modules && echo MODULES=list >conf.d/few "
              "&& mkinitramfs -c gzip -o /tmp/initrd", timeout=1800)
    listing = guest.run("lsinitramfs /tmp/initrd").stdout
    assert "updates/dkms/hermon.ko" in listing and "modprobe.d/hermon-cards.conf" in listing

    hermonctl.run(guest, "revert --persist")
    guest.run(["dpkg", "--purge", *packages])
    assert hermonctl.holders(guest) == ["mlx4", "mlx4"]


def services_wanted(guest):
    """What udev asks systemd to start for card a, which is how IPoIB and umad get loaded."""
    output = guest.run("udevadm test /sys/bus/pci/devices/$PCI_A/infiniband/* 2>/dev/null").stdout
    [wanted] = [line for line in output.splitlines() if line.strip().startswith("SYSTEMD_WANTS=")]
    return set(wanted.partition("=")[2].split())
