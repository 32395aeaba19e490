# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The native provider: what only it can do, its other paths, and when it stands aside.

The sweeps also repeat every other system test under it.
"""

import subprocess

import pytest

from lab import CHECKOUT, build
from tests.system import cases, ethernet, programs

pytestmark = pytest.mark.guest(driver="hermon", provider="native")
sweep = pytest.mark.sweep

LIBRARIES = "/usr/lib/x86_64-linux-gnu"
STOCK_CONFIG = "/etc/libibverbs.d/mlx4.driver"
# The suites that post and poll from one thread
STYLED = ("cq", "error", "inline", "length", "multicast", "qp", "srq", "transfer", "window", "xrc")
QUICK = ("user.transfer.rc_write", "user.transfer.ud_send", "user.xrc.every_operation")


def in_suites(*suites):
    return [name for name in cases.find_all()
            if name.startswith("user.") and name.split(".")[1] in suites]


def serving(guest, environment=""):
    return guest.run(f"{environment} which-provider $HCA_A").stdout


@pytest.mark.parametrize("name", [*in_suites("batch", "dmabuf", "domain", "growth"), *QUICK])
def test_case(guest, name):
    cases.run(guest, name)


@pytest.mark.guest(provider=["native", pytest.param("stock", marks=sweep)])
@pytest.mark.parametrize("name", in_suites("ring"))
def test_rings(guest, name):
    cases.run(guest, name)


@pytest.mark.parametrize("style", ["lockless", "extended"])
@pytest.mark.parametrize("name", [pytest.param(name, marks=[sweep] * (name not in QUICK))
                                  for name in in_suites(*STYLED)])
def test_other_paths(guest, name, style):
    cases.run(guest, name, style=style)


def test_pingpong_with_the_wr_calls(guest):
    assert "20 iters" in programs.exchange(guest, "ibv_rc_pingpong --new_send --chk --iters 20")


def test_the_environment_chooses_it_unless_it_is_the_default(guest):
    assert "libhermon" in serving(guest)
    guest.run(f"cp {STOCK_CONFIG} /tmp/default && sed -i /hermon/d {STOCK_CONFIG}")
    assert "libmlx4" in serving(guest)
    assert "libhermon" in serving(guest, "RDMAV_DRIVERS=hermon")
    guest.run(f"cp /tmp/default {STOCK_CONFIG}")


def test_a_program_linked_with_the_stock_provider_keeps_it(guest):
    """Such a program may call mlx4dv_*(), which would take our queues for its own."""
    assert "libmlx4" in serving(guest, "LD_PRELOAD=libmlx4.so.1")


@pytest.mark.parametrize("ending, provider", [("", "libhermon"), ("1", "libmlx4")])
def test_it_stands_aside_for_another_release_of_libibverbs(guest, ending, provider):
    guest.run(f"""mkdir /tmp/{provider} && cd /tmp/{provider} &&
                  real=$(realpath {LIBRARIES}/libibverbs.so.1) && copy=${{real##*/}}{ending} &&
                  cp $real $copy && ln -s $copy libibverbs.so.1""")
    assert provider in serving(guest, f"LD_LIBRARY_PATH=/tmp/{provider}")


@sweep
def test_it_stands_aside_for_mlx4(guest):
    guest.unload_driver()
    guest.load_driver("mlx4", active=False)
    assert "libmlx4" in serving(guest, "RDMAV_DRIVERS=hermon")


def test_it_is_not_built_against_another_release(tmp_path):
    (tmp_path / "libibverbs").mkdir()
    (tmp_path / "libibverbs/driver.h").touch()
    (tmp_path / "CMakeLists.txt").write_text('set(PACKAGE_VERSION "6.1")\n')
    for source, complaint in ((tmp_path, "holds rdma-core 6.1"), ("", "RDMA_CORE must name")):
        result = subprocess.run(["make", "-C", CHECKOUT / "provider", f"RDMA_CORE={source}"],
                                capture_output=True, text=True)
        assert result.returncode and complaint in result.stderr


def test_it_exports_nothing():
    library = next(build.provider().rglob("*.so"))
    assert subprocess.check_output(["nm", "--dynamic", "--defined-only", library]) == b""


@sweep
@ethernet.guests(driver="none", provider="stock", virtio_peer=False)
def test_frames_under_mlx4(guest):
    """The witness for these cases, which test_provider_wqes.py runs under both providers."""
    ethernet.load_with_flow_steering(guest, "mlx4")
    for name in in_suites("frame"):
        cases.run(guest, name)
