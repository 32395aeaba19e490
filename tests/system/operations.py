# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The driver's table of verbs, and which of them a guest has called."""

import re

from lab import CHECKOUT

TRACING = "/sys/kernel/tracing"
# These are in the table of compat/verbs.c, some behind an adapter.
ADAPTED = {"create_cq": "hermon_create_cq", "resize_cq": "hermon_resize_cq",
           "reg_user_mr": "hermon_reg_user_mr", "reg_user_mr_dmabuf": "hermon_reg_dmabuf_mr"}


def functions():
    """The function behind each member of ib_device_ops that every card has."""
    source = (CHECKOUT / "hermon_verbs.c").read_text()
    table = re.search(r"struct ib_device_ops hermon_ops = \{(.*?)^\};", source, re.S | re.M)[1]
    return dict(re.findall(r"^\t\.(\w+) = (hermon_\w+),", table, re.M)) | ADAPTED


def count_calls(guest):
    """Counts from the next load of hermon on. This needs the stock kernel's kprobes."""
    probes = "".join(f"p:verbs/{verb} hermon:{function}\n"
                     for verb, function in functions().items())
    guest.run(f"cd {TRACING} && cat >kprobe_events && echo 1 >events/verbs/enable",
              input=probes.encode())


def uncalled(guest):
    rows = map(str.split, guest.run(f"cat {TRACING}/kprobe_profile").stdout.splitlines())
    return functions().keys() - {verb for verb, hits, _ in rows if int(hits)}
