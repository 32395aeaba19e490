# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Which of the driver's lines have run, gathered over any number of guests and builds."""

import hashlib
import itertools
import json
import re
import subprocess

IN_THE_COPY = re.compile(r"/(?:hermon|kunit)-coverage/(.*)")
# The first has only macros, and the second is for older kernels than the lab's.
WITHOUT_LINES = {"hermon_trace.c", "compat/work.c"}


def gcov_lines(directory):
    """Yields (file, line, count) for what a guest left, but for the objects of KUnit's suites."""
    counts = [*sorted(directory.glob("*/hermon_*.gcda")), *directory.glob("*/compat/*.gcda")]
    if not counts:
        return
    output = subprocess.run(["gcov", "--json-format", "--stdout", *counts], check=True,
                            stdout=subprocess.PIPE, text=True).stdout
    for unit in map(json.loads, output.splitlines()):
        for source in unit["files"]:
            if ours := IN_THE_COPY.search(source["file"]):
                for line in source["lines"]:
                    yield ours[1], line["line_number"], line["count"]


class Tally:
    """Kept in a file between runs.  What it knew of a source is forgotten when that changes."""

    def __init__(self, path, sources):
        self.path = path
        self.digests = {file: hashlib.sha256(text.encode()).hexdigest()
                        for file, text in sources.items()}
        saved = json.loads(path.read_text()) if path.exists() else {}
        self.ran = {file: dict(saved.get(digest, [])) for file, digest in self.digests.items()}

    def add(self, lines):
        for file, line, count in lines:
            self.ran[file][line] = self.ran[file].get(line, False) or count > 0
        self.path.write_text(json.dumps({self.digests[file]: list(ran.items())
                                         for file, ran in self.ran.items()}))

    def uncounted(self):
        """The C files of which gcov has said nothing, and which would flatter the total."""
        return [file for file, ran in self.ran.items()
                if file.endswith(".c") and not ran and file not in WITHOUT_LINES]

    def total(self):
        outcomes = [outcome for ran in self.ran.values() for outcome in ran.values()]
        return sum(outcomes), len(outcomes)

    def table(self):
        rows = [(file, sum(ran.values()), len(ran), gaps(ran))
                for file, ran in self.ran.items() if ran]
        return "\n".join([f"{'File':24}{'Run':>6}{'Lines':>6}{'':8}  Not run", *(
            f"{file:24}{run:6}{lines:6}{run / lines:8.1%}  {missed}".rstrip()
            for file, run, lines, missed in [*rows, ("Total", *self.total(), "")])])


def gaps(ran):
    """Ranges such as "7-12 30", which span lines that have no code."""
    runs = [list(lines) for hit, lines in itertools.groupby(sorted(ran), ran.get) if not hit]
    return " ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)
