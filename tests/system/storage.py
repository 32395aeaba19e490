# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The kernel's storage targets and initiators, and fio to check them."""

from contextlib import contextmanager

from tests.system import ledger, network
from tests.system.network import ADDRESS_A, ADDRESS_B, MTU, ON_B

MIB = 1 << 20
BACKING = "/tmp/export/disk"
# Small requests carry their data inline, and larger ones register it.
MIXED = "--rw=randwrite --bssplit=4k/40:12k/20:64k/20:256k/15:1m/5 --iodepth=8"
NQN = "nqn.2014-08.org.example:disk"


def script(node, text):
    return node.run(["sh", "-ec", text]).stdout.strip()


@contextmanager
def backing_file(node, size):
    node.run(f"mkdir /tmp/export && truncate -s {size} {BACKING}")
    yield
    node.run("rm -r /tmp/export")


def verify(guest, path, size, pattern, target=None, meanwhile=lambda: None):
    """fio writes, reads back and checks.  The target's own file must then hold the same bytes."""
    with ledger.over_the_cable(guest, packets=2 * size // MTU):
        fio = guest.spawn(f"fio --name=verify --filename={path} --size={size} --direct=1 "
                          "--ioengine=libaio --verify=crc32c --verify_fatal=1 "
                          f"--verify_state_save=0 --thread --clocksource=clock_gettime {pattern}")
        meanwhile()
        fio.wait(timeout=1200)
    seen = guest.run(f"dd if={path} iflag=direct bs=1M | cksum").stdout
    assert seen == (target or guest).run(f"cksum <{BACKING}").stdout
    assert seen.split()[1] == str(size)


def close_port(target, port):
    """Linux's target takes two locks in reverse here, if a command ever overtook its connection.

    Lockdep reports only once, so this excuses no other cycle.
    """
    cycle = "possible circular locking"
    target.expect_kernel(cycle)
    target.run(f"rm {port}/subsystems/*")
    if report := target.dmesg().partition(cycle)[2]:
        assert "nvmet_rdma_cm_handler" in report and "[hermon]" not in report, report
    else:
        target.logs.expected_reports.remove(cycle)


@contextmanager
def nvme(host, target):
    """Yields the host's block device.  The target is another guest."""
    subsystem = f"/sys/kernel/config/nvmet/subsystems/{NQN}"
    port = "/sys/kernel/config/nvmet/ports/1"
    # NVMe maps its 16-byte completions one by one, and DMA debugging minds a shared cache line.
    host.expect_kernel(r"WARNING.*kernel/dma/debug\.c.* add_dma_entry")
    script(target, f"""
        modprobe nvmet-rdma
        mkdir {subsystem} {subsystem}/namespaces/1 {port}
        echo 1 >{subsystem}/attr_allow_any_host
        cd {subsystem}/namespaces/1
        echo {BACKING} >device_path; echo 1 >buffered_io; echo 1 >enable
        cd {port}
        echo rdma >addr_trtype; echo ipv4 >addr_adrfam
        echo {ADDRESS_B} >addr_traddr; echo 4420 >addr_trsvcid
        ln -s {subsystem} subsystems/""")
    # A busy host can stall either guest for longer than the default keep-alive.
    host.run(f"modprobe nvme-rdma && nvme connect --transport rdma --traddr {ADDRESS_B} "
             f"--nqn {NQN} --queue-size 32 --keep-alive-tmo 120")
    host.wait_until("[ -b /dev/nvme0n1 ]")
    assert ("add_dma_entry" in host.dmesg()) == ("nvme_rdma_alloc_qe" in host.dmesg())
    yield "/dev/nvme0n1"
    host.run(f"nvme disconnect --nqn {NQN} && rmmod nvme-rdma")
    close_port(target, port)
    target.run(f"rmdir {port} {subsystem}/namespaces/1 {subsystem} && rmmod nvmet-rdma")


def port_guid(guest, card):
    gid = guest.run(f"cat /sys/class/infiniband/$HCA_{card}/ports/1/gids/0").stdout.strip()
    return gid.split(":", 4)[4]


@contextmanager
def srp_target(guest, size):
    """On card b, for card a."""
    store = "/sys/kernel/config/target/core/fileio_0"
    port = f"/sys/kernel/config/target/srpt/{port_guid(guest, 'B')}"
    lun, acl = f"{port}/tpgt_1/lun/lun_0", f"{port}/tpgt_1/acls/{port_guid(guest, 'A')}"
    script(guest, f"""
        modprobe -a target_core_file ib_srpt
        mkdir -p {store}/disk {lun} {acl}/lun_0
        echo fd_dev_name={BACKING},fd_dev_size={size} >{store}/disk/control
        echo 1 >{store}/disk/enable
        ln -s {store}/disk {lun}/disk
        ln -s {lun} {acl}/lun_0/disk
        echo 1 >{port}/tpgt_1/enable""")
    yield
    script(guest, f"""
        echo 0 >{port}/tpgt_1/enable
        rm {acl}/lun_0/disk {lun}/disk
        rmdir {acl}/lun_0 {acl} {lun} {port}/tpgt_1 {port} {store}/disk {store}
        rmdir /sys/kernel/config/target/srpt
        rmmod ib_srpt""")


@contextmanager
def srp(guest, size):
    """Yields the name of a disk that takes requests of up to 4 MiB."""
    with srp_target(guest, size):
        guest.run("modprobe sd_mod && modprobe ib_srp indirect_sg_entries=2048")
        # srp_daemon finds the target by the port's capability mask and device management MADs.
        found = guest.run("srp_daemon -o -c -i $HCA_A -p 1").stdout.split()
        [target] = [line for line in found if port_guid(guest, "B").replace(":", "") + "," in line]
        guest.run(f"echo {target},max_sect=8192,sg_tablesize=2048,queue_size=16,ch_count=1 "
                  ">/sys/class/infiniband_srp/srp-$HCA_A-1/add_target")
        disks = "/sys/bus/pci/devices/$PCI_A/host*/target*/*/block"
        guest.wait_until(f"[ -b /dev/$(ls {disks}) ]")
        disk = guest.run(f"ls {disks}").stdout.strip()
        guest.run(f"echo 4096 >/sys/block/{disk}/queue/max_sectors_kb")
        yield disk
        guest.run("rmmod ib_srp")


@contextmanager
def nfs(guest):
    """Yields the backing file as card b's client sees it.  The server has no TCP listener."""
    script(guest, f"""
        modprobe -a nfsd nfsv4 rpcrdma
        mount -t nfsd nfsd /proc/fs/nfsd
        exportfs -i -o rw,fsid=0,insecure,no_root_squash,no_subtree_check {ADDRESS_B}:/tmp/export
        echo -3 >/proc/fs/nfsd/versions
        echo 10 >/proc/fs/nfsd/nfsv4gracetime
        echo rdma 20049 >/proc/fs/nfsd/portlist
        echo 2 >/proc/fs/nfsd/threads""")
    # The debug kernel tracks no clients, and so can only sit out the grace period.
    guest.run("echo Y >/proc/fs/nfsd/v4_end_grace", check=guest.config.kernel == "stock")
    mountd = guest.spawn("exec rpc.mountd --foreground --no-nfs-version 3")
    guest.run(f"{ON_B} mount -t nfs4 -o proto=rdma,port=20049 {ADDRESS_A}:/ /mnt")
    yield "/mnt/disk"
    guest.run("umount /mnt && echo 0 >/proc/fs/nfsd/threads && exportfs -ua")
    mountd.kill()
    mountd.wait(check=False)
    guest.run("umount /proc/fs/nfsd")


@contextmanager
def nfs_over_ipoib(guest, size):
    with network.ipoib(guest), backing_file(guest, size), nfs(guest) as path:
        yield path
