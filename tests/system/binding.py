# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Binding card a by hand, in a guest whose driver is loaded with no card bound."""

PCI_DRIVERS = {"hermon": "hermon", "mlx4": "mlx4_core"}
AUTOPROBE = "/sys/bus/pci/drivers_autoprobe"


def load_unbound(guest, driver, options=""):
    guest.run(f"echo 0 >{AUTOPROBE}")
    guest.load_driver(driver, active=False, options=options)
    guest.run(f"echo 1 >{AUTOPROBE}")


def try_bind(guest):
    """Says whether card a came up as an RDMA device."""
    command = f"echo $PCI_A >/sys/bus/pci/drivers/{PCI_DRIVERS[guest.driver]}/bind"
    return guest.run(f"{command} && ls /sys/bus/pci/devices/$PCI_A/infiniband/*",
                     check=False).returncode == 0


def unbind(guest):
    guest.run("driver=/sys/bus/pci/devices/$PCI_A/driver; "
              "[ ! -e $driver ] || echo $PCI_A >$driver/unbind")
