# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Reads KUnit's results, which the kernel logs in KTAP."""

import re
from dataclasses import dataclass, field

LINE = re.compile(r"(?:\[[ \d.]+\] )?(?P<indent> *)(?P<text>.*)")
PLAN = re.compile(r"1\.\.(\d+)$")
SUBTEST = re.compile(r"# Subtest: (.*)")
RESULT = re.compile(r"(?P<failed>not )?ok \d+ (?P<name>.*?)(?P<skip> # SKIP.*)?$")
INDENT = 4


@dataclass(frozen=True)
class Case:
    name: str
    outcome: str  # passed, failed or skipped
    log: str = ""


@dataclass
class Group:
    """The whole run, a suite, or a case with parameters."""

    name: str
    planned: int | None = None
    seen: int = 0
    cases: list[Case] = field(default_factory=list)

    def finish(self, failed: bool, log: str) -> list[Case]:
        """Gives its cases, and a failure of its own unless one of them explains it."""
        if self.planned is not None and self.seen != self.planned:
            failed, log = True, f"{log}\n{self.seen} of {self.planned} results appeared".strip()
        elif any(case.outcome == "failed" for case in self.cases):
            failed = False
        return self.cases + [Case(self.name, "failed", log)] * failed


def parse(text: str) -> list[Case]:
    """Gives the innermost cases.  A run that was cut short, or ran nothing, has a failed one."""
    groups = [Group("kunit")]
    log: list[str] = []
    for line in filter(None, map(LINE.fullmatch, text.splitlines())):
        depth = len(line["indent"]) // INDENT
        if subtest := SUBTEST.match(line["text"]):
            groups.append(Group(".".join([group.name for group in groups[1:][-1:]] + [subtest[1]])))
        elif (plan := PLAN.match(line["text"])) and depth == len(groups) - 1:
            groups[-1].planned = int(plan[1])
        elif (result := RESULT.match(line["text"])) and depth < len(groups):
            add_result(groups, depth, result, "\n".join(log))
            log.clear()
        else:
            log.append(line["text"])
    while len(groups) > 1:
        unfinished = groups.pop()
        groups[-1].cases += unfinished.finish(True, "\n".join(log))
    cases = groups[0].finish(False, "")
    if all(case.outcome == "skipped" for case in cases):
        cases.append(Case("kunit", "failed", "no test ran"))
    return cases


def add_result(groups: list[Group], depth: int, result: re.Match[str], log: str) -> None:
    parent = groups[depth]
    parent.seen += 1
    if depth < len(groups) - 1:
        inner, groups[depth + 1:] = groups[depth + 1], []
        if inner.cases or not result["skip"]:
            parent.cases += inner.finish(bool(result["failed"]), log)
            return
    outcome = "failed" if result["failed"] else "skipped" if result["skip"] else "passed"
    parent.cases.append(Case(f"{parent.name}.{result['name']}", outcome, log))
