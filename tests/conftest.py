# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Guests as fixtures.  Tests are ordered so that one boot serves all that ask for its Config."""

import itertools
from contextlib import ExitStack

import pytest

from lab import CHECKOUT, Config, Guest, LabError

# So that the asserts of helper modules explain themselves too.
pytest.register_assert_rewrite(*(f"tests.{path.name}" for path in CHECKOUT.glob("tests/*/")))

GUESTS = pytest.StashKey[list]()


def repeats_natively(node, fields):
    """A system test that may load hermon runs again under the native provider, as a sweep."""
    return (node.path.parent.name == "system" and "provider" not in fields
            and fields["driver"] != "mlx4" and fields["kernel"] == "stock")


def requested_configs(node):
    """Yields a parameter for each combination that a test's guest markers ask for."""
    fields = {"driver": ["hermon", "mlx4"], "kernel": "stock"}
    for marker in reversed(list(node.iter_markers("guest"))):
        fields |= marker.kwargs
    varied = {name: values for name, values in fields.items() if isinstance(values, list)}
    for values in itertools.product(*varied.values()):
        params = [v if hasattr(v, "marks") else pytest.param(v) for v in values]
        marks = [mark for param in params for mark in param.marks]
        chosen = fields | {name: param.values[0] for name, param in zip(varied, params)}
        words = [chosen[name] for name in dict.fromkeys(["driver", "kernel", *varied])]
        label = "-".join("+".join(w) if isinstance(w, tuple) else str(w) for w in words)
        if chosen["kernel"] == "debug" and not node.get_closest_marker("kmemleak"):
            # It unwinds the stack at every allocation, for a report that few tests read.
            chosen["append"] = (*chosen.get("append", ()), "kmemleak=off")
        # Emulated, the debug kernel is slow, so a repeat on it is a sweep, and only for our driver.
        spare = "kernel" in varied and chosen["kernel"] == "debug"
        if spare and chosen["driver"] == "mlx4":
            continue
        spare |= chosen["driver"] == "mlx4" and bool(node.get_closest_marker("mlx4_is_a_sweep"))
        native_label = label.replace("stock", "native", 1)
        yield pytest.param(Config(**chosen), marks=marks + [pytest.mark.sweep] * spare,
                           id=native_label if fields.get("provider") == "native" else label)
        if repeats_natively(node, chosen):
            yield pytest.param(Config(**chosen, provider="native"), id=native_label,
                               marks=marks + [pytest.mark.sweep])


def pytest_generate_tests(metafunc):
    if "guest" in metafunc.fixturenames:
        metafunc.parametrize("guest", list(requested_configs(metafunc.definition)), indirect=True)


def is_needless_repeat(item):
    """The native provider stands aside for mlx4, also where a test loads that itself."""
    return ("guest" in item.fixturenames and item.callspec.params["guest"].provider == "native"
            and item.callspec.params.get("driver") == "mlx4")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    def config_of(item):
        return repr(item.callspec.params["guest"]) if "guest" in item.fixturenames else ""

    items[:] = sorted(itertools.filterfalse(is_needless_repeat, items), key=config_of)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """A violation or a kernel report fails the test during which it appeared."""
    guests = item.stash.setdefault(GUESTS, [])
    try:
        result = yield
        for guest in guests:
            guest.check()
        return result
    except (Exception, pytest.fail.Exception):
        for guest in guests:
            describe_failure(item, guest)
        raise


def describe_failure(item, guest):
    guest.discard()
    guest.keep_logs = True
    for title, text in (("kernel", guest.dmesg()), ("model", guest.model_log())):
        item.add_report_section("call", f"{title} log", "\n".join(text.splitlines()[-60:]))
    item.add_report_section("call", "lab", f"the guest's logs are in {guest.directory}")


class SharedGuest:
    """Holds the one guest that outlives a test."""

    def __init__(self):
        self.guest = None
        self.failed_boots = {}
        self.stack = ExitStack()

    def acquire(self, config):
        if self.guest and self.guest.config == config:
            return self.guest
        self.close()
        # Two failures in a row are no accident, and every further try would take as long.
        errors = self.failed_boots.setdefault(config, [])
        if len(errors) == 2:
            pytest.fail(f"this guest does not start: {errors[-1]}", pytrace=False)
        try:
            self.guest = self.stack.enter_context(Guest(config))
        except LabError as error:
            errors.append(error)
            raise
        errors.clear()
        return self.guest

    def release(self):
        try:
            if not self.guest.discarded:
                self.guest.restore()
        except LabError as error:
            error.add_note(f"the guest's logs are in {self.guest.directory}")
            self.guest.keep_logs = True
            self.guest.discard()
            raise
        finally:
            if self.guest.discarded:
                self.close()

    def close(self):
        self.guest = None
        self.stack.close()


@pytest.fixture(scope="session")
def shared_guest():
    holder = SharedGuest()
    yield holder
    holder.close()


@pytest.fixture
def guest(request, shared_guest):
    """A running guest, as the test's guest markers describe it."""
    running = shared_guest.acquire(request.param)
    request.node.stash.setdefault(GUESTS, []).append(running)
    yield running
    shared_guest.release()


@pytest.fixture
def boot(request):
    """Boots guests for this test alone: boot(driver="none", cpus=4)."""
    guests = request.node.stash.setdefault(GUESTS, [])
    with ExitStack() as stack:
        def start(**fields):
            guests.append(stack.enter_context(Guest(Config(**fields))))
            return guests[-1]

        yield start
