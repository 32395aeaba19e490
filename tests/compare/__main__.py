# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Compare what mlx4 and hermon hand to the card, or print a trace by field."""

import argparse
import signal
import sys
from fnmatch import fnmatch
from itertools import groupby
from pathlib import Path

from lab import LabError

from . import pairing, records, verdict, work


def show(args: argparse.Namespace) -> int:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    for step, group in groupby(records.load(args.trace), lambda record: record.step):
        chosen = [record for record in group
                  if fnmatch(record.name.lower(), args.record.lower())]
        if chosen and fnmatch(step, args.step.lower()):
            print(step, *chosen, sep="\n")
    return 0


def record(args: argparse.Namespace) -> int:
    work.record(args.card, args.work, (args.driver,) if args.driver else work.DRIVERS)
    return 0


def diff(args: argparse.Namespace) -> int:
    result = verdict.compare(args.card, args.work)
    mlx4, hermon, found = result.mlx4, result.hermon, result.found
    unlisted, stale = result.unlisted(), result.stale()
    for title, differences in ("Not listed:", unlisted), ("Listed, but not found:", stale):
        if differences:
            print(title, pairing.describe(differences), sep="\n")
    print(f"{len(mlx4)} records under mlx4, {len(hermon)} under hermon: "
          f"{len(found)} differences, {len(unlisted)} not listed, {len(stale)} stale entries")
    return 1 if unlisted or stale else 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="tests/compare/run", description=__doc__)
    actions = parser.add_subparsers(required=True)
    card = argparse.ArgumentParser(add_help=False)
    card.add_argument("--card", type=str.lower, choices=work.CARDS, default=work.CARDS[0])
    card.add_argument("--work", type=str.lower, choices=work.WORKS, default="infiniband")

    action = actions.add_parser("record", parents=[card], help="trace the work in a guest")
    action.add_argument("--driver", type=str.lower, choices=work.DRIVERS, help="default: both")
    action.set_defaults(run=record)
    action = actions.add_parser("diff", parents=[card], help="compare the recorded traces")
    action.set_defaults(run=diff)
    action = actions.add_parser("show", help="print any trace of the model by field")
    action.add_argument("trace", type=Path)
    action.add_argument("--step", default="*", help="only steps that match this pattern")
    action.add_argument("--record", default="*", help="only records that match this pattern")
    action.set_defaults(run=show)

    args = parser.parse_args()
    try:
        return int(args.run(args))
    except (LabError, OSError, ValueError) as error:
        sys.exit(f"{parser.prog}: {error}")


if __name__ == "__main__":
    sys.exit(main())
