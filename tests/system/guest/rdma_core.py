# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Runs in the guest: rdma_core.py DIRECTORY DEVICE MODULE...

Runs modules of rdma-core's tests, each test in a process of its own, since
some crash it.  Prints a JSON line of [test, outcome, reason] for each.
"""

import importlib
import json
import os
import random
import signal
import sys
import types
import unittest
from itertools import chain

SECONDS = 600


def outcome_of(test):
    result = unittest.TestResult()
    test.run(result)
    for outcome, entries in (("failed", result.errors + result.failures),
                             ("skipped", result.skipped)):
        if entries:
            return [outcome, entries[0][1].strip().splitlines()[-1]]
    return ["passed", ""]


def run_forked(test):
    verdict = os.memfd_create("verdict")
    if not (child := os.fork()):
        os.setsid()
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        random.seed(test.id())
        signal.alarm(SECONDS)
        os.write(verdict, json.dumps(outcome_of(test)).encode())
        # The test's own children go too.
        os.killpg(0, signal.SIGKILL)
    _, status = os.waitpid(child, 0)
    with open(verdict) as file:
        file.seek(0)
        return json.loads(file.read() or "null") or ["failed", f"wait status {status:#x}"]


def main():
    directory, device, *modules = sys.argv[1:]
    sys.argv[1:] = ["--dev", device]
    sys.path.insert(0, directory)
    # The package's own __init__.py would import every vendor's tests.
    sys.modules["tests"] = types.ModuleType("tests")
    sys.modules["tests"].__path__ = [directory]
    importlib.import_module("args_parser").parser.parse_args()
    for module in modules:
        tests = importlib.import_module(f"tests.{module}")
        for test in chain(*unittest.defaultTestLoader.loadTestsFromModule(tests)):
            print(json.dumps([test.id().removeprefix("tests."), *run_forked(test)]), flush=True)


if __name__ == "__main__":
    main()
