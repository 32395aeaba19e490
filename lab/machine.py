# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""QEMU's command line for one guest."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from lab.build import BUILD
from lab.config import CARDS, Config

PCI_ADDRESSES = {"a": "0000:01:00.0", "b": "0000:02:00.0"}
VIRTIO_PEER_MAC = "52:54:00:00:01:00"
EMULATED_CPU = "qemu64,+ssse3,+sse4.1,+sse4.2,+popcnt,+rdrand,+rdtscp,+x2apic"
KERNEL_ARGUMENTS = (
    "console=ttyS0 loglevel=5 printk.devkmsg=on panic=-1 intel_iommu=on iommu.strict=1",
    # The host may pause an emulated CPU at any moment, which these checks take for a fault.
    "no_timer_check tsc=reliable",
    # These cost an emulator much, and would count against every driver alike.
    "mitigations=off cryptomgr.notests",
)


@dataclass(frozen=True)
class Share:
    host: Path
    guest: Path
    writable: bool = True


def option(flag: str, *words: str, **values: object) -> list[str]:
    """Spells one option, in which a comma in a value stays a comma."""
    pairs = (f"{name}={str(value).replace(',', ',,')}" for name, value in values.items())
    return [flag, ",".join([*words, *pairs])]


def kvm_usable() -> bool:
    """Some hosts have /dev/kvm without the hardware to run an ordinary guest."""
    return (not os.environ.get("LAB_EMULATE") and os.access("/dev/kvm", os.R_OK | os.W_OK)
            and bool(re.search(r"\b(vmx|svm)\b", Path("/proc/cpuinfo").read_text())))


def processors(config: Config) -> list[str]:
    if config.count:
        # QEMU gives up counting when a guest reads the x2APIC's timer.
        return ["-accel", "tcg", "-cpu", f"{EMULATED_CPU},-x2apic", "-icount", "shift=0,sleep=off"]
    smp = ["-smp", str(config.possible_cpus or config.cpus)]
    if kvm_usable():
        return ["-accel", "kvm,kernel-irqchip=split", "-accel", "tcg", "-cpu", "max", *smp]
    return ["-accel", "tcg", "-cpu", EMULATED_CPU, *smp]


def packed_kernel(config: Config) -> Path:
    """The bzImage, which has this path in the guest too."""
    files = BUILD / config.kernel
    release = (files / "modules").readlink().name
    return Path(f"/boot/vmlinuz-{release}") if config.kernel == "stock" else files / "image"


def kernel(config: Config, node: int) -> list[str]:
    arguments = [*KERNEL_ARGUMENTS, f"hostname=node{node}"]
    if config.count:
        # An idle guest's clock races ahead while it waits for the host.
        arguments.append("sysctl.kernel.hung_task_timeout_secs=0 nowatchdog")
    if config.possible_cpus:
        # Under emulation Linux does not count empty sockets, so the rest are there but offline.
        arguments.append(f"maxcpus={config.cpus}")
    files = BUILD / config.kernel
    # On waking a machine, QEMU would load an ELF kernel again, over the running one.
    image = packed_kernel(config) if config.can_suspend else files / "image"
    return ["-kernel", str(image), "-initrd", str(files / "initramfs"),
            "-append", " ".join([*arguments, *config.append])]


def cards(config: Config, node: int, switch_ports: dict[str, Path],
          peer_ends: list[int]) -> list[str]:
    arguments = []
    for slot, card in enumerate(CARDS, 1):
        properties: dict[str, object] = {
            "id": card, "bus": f"slot-{card}", "card": config.card, "serial": 2 * node + slot}
        if card == "b" and config.cable:
            properties["peer"] = "a"
        if card in switch_ports:
            properties["cable1"] = switch_ports[card]
        if card == "a" and peer_ends:
            properties["cable2"] = f"bare:{peer_ends[0]}"
        if config.link == "eth":
            properties["port-type"] = "vpi-eth"
        if config.count:
            properties["prompt"] = "on"
        # A window this large cannot fit below 4 GiB, and takes the prefetchable BARs with it.
        arguments += option("-device", "pcie-root-port", "pref64-reserve=4G",
                            id=f"slot-{card}", chassis=slot, addr=slot)
        arguments += option("-device", "connectx", **properties | config.properties(card))
    return arguments


def virtio(config: Config, driver: str, index: int, **properties: object) -> list[str]:
    """One of the lab's own devices, each of which has an index of its own."""
    place = {"addr": f"{8 + index // 8:x}.{index % 8}", "multifunction": "on"}
    if not config.can_suspend:
        return option("-device", driver, **properties | place)
    # Linux's 9p cannot restart its device, and only one behind a port can sleep without a reset.
    return [*option("-device", "pcie-root-port", "hotplug=off,io-reserve=0", id=f"port{index}",
                    chassis=8 + index, **place),
            *option("-device", driver, "x-pcie-pm-no-soft-reset=on", bus=f"port{index}",
                    **properties)]


def file_systems(config: Config, shares: list[Share]) -> list[str]:
    exports = {"root": Share(Path("/lab/tree/root"), Path("/"), writable=False)}
    exports |= {f"share{number}": share for number, share in enumerate(shares)}
    arguments = []
    for number, (tag, share) in enumerate(exports.items()):
        arguments += option("-fsdev", "local", id=tag, path=share.host, security_model="none",
                            multidevs="remap", readonly="off" if share.writable else "on")
        arguments += virtio(config, "virtio-9p-pci", number, fsdev=tag, mount_tag=tag)
    return arguments


def network(node: int, links: list[int]) -> list[str]:
    """A hub joins the guest's interface to its links: node 0 has one to each other node."""
    if not links:
        return []
    arguments = ["-netdev", "hubport,id=nic,hubid=0"]
    arguments += option("-device", "virtio-net-pci", netdev="nic", romfile="",
                        mac=f"52:54:00:00:00:{node + 1:02x}")
    for fd in links:
        arguments += ["-netdev", f"socket,id=link{fd},fd={fd}",
                      "-netdev", f"hubport,id=hub{fd},hubid=0,netdev=link{fd}"]
    return arguments


def virtio_peer(ends: list[int]) -> list[str]:
    """The NIC has one end of a datagram socket pair, and a card the other."""
    if not ends:
        return []
    return ["-netdev", f"socket,id=peer,fd={ends[1]}",
            *option("-device", "virtio-net-pci", netdev="peer", romfile="", addr="7",
                    mac=VIRTIO_PEER_MAC)]


def channels(fds: dict[str, int], console: Path) -> list[str]:
    arguments = option("-chardev", "file", id="console", path=console, append="on")
    for name, fd in fds.items():
        arguments += option("-chardev", "socket", id=name, fd=fd)
    return [*arguments, "-serial", "chardev:console", "-mon", "monitor,mode=control",
            "-device", "virtio-serial-pci,max_ports=3",
            "-device", "virtserialport,chardev=agent,name=agent",
            "-device", "virtserialport,chardev=labctl,name=labctl"]


def board(config: Config) -> list[str]:
    return ["-machine", "q35,sata=off,smbus=off,i8042=off", "-m", str(config.memory),
            "-nodefaults", "-nic", "none", "-display", "none", "-no-reboot",
            "-global", "ICH9-LPC.acpi-pci-hotplug-with-bridge-support=off",
            "-device", "intel-iommu,intremap=on,eim=on", *processors(config)]
