# SPDX-License-Identifier: GPL-2.0-or-later
"""docs/rules.md says what the model really checks, and a test breaks each such rule."""

import re

from lab import CHECKOUT

RULE = r"[CDTUW][1-9]\d?"


def rules_in(files, pattern):
    return {rule for path in CHECKOUT.glob(files)
            for rule in re.findall(pattern, path.read_text())}


def documented(*treatments):
    return rules_in("docs/rules.md", rf"(?m)^\| ({RULE}) \|.*\| (?:{'|'.join(treatments)})[^|]*\|$")


def test_documented_checks_are_the_models():
    assert documented("Checked", "Counted") == rules_in("model/*.c", f'"({RULE})"')


def test_a_test_breaks_each_checked_rule():
    expected = rules_in("tests/model/*_test.c", f'[" ]({RULE})(?=(?: {RULE})*")')
    assert documented("Checked") - expected == set()


def test_each_unchecked_rule_has_its_reason():
    rules = {rule for rule in documented("") if rule[0] in "CDU"}
    assert rules - documented("Checked", "Modelled: ", "Modelled, by ", "No: ") == set()


def test_no_rule_is_missing():
    for letter in "CDTUW":
        numbers = sorted(int(rule[1:]) for rule in documented("") if rule[0] == letter)
        assert numbers == list(range(1, numbers[-1] + 1))
