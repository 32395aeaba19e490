# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The lab's one kind of failure."""


class LabError(Exception):
    """A guest could not be set up, or something went wrong in it."""

    def describe(self) -> str:
        """The cause, and where the logs are."""
        return "\n".join([str(self), *getattr(self, "__notes__", [])])
