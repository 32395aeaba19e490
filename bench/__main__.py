# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Count what hermon and mlx4 cost the host, and print both in one table; then time ibdm."""

import argparse
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from lab import Config, Guest, LabError
from lab.build import BUILD

from . import chart, churn, datapath, discovery, frames, load, provider, scale, table

DRIVERS = ("mlx4", "hermon")
ROWS = ["load", *datapath.OPERATIONS, *scale.OBJECTS, *churn.ROWS, *load.IDLE_ROWS,
        *frames.ROWS, *provider.ROWS, *discovery.ROWS]
CHART = BUILD / "providers.svg"


def measure_infiniband(driver: str, rows: list[str], rounds: int) -> list[table.Figure]:
    figures = []
    with Guest(datapath.GUEST) as guest:
        guest.insmod("bench")
        for row in rows:
            sys.stderr.write(f"bench: {driver}: {row}\n")
            if row == "load":
                figures += load.measure(guest, driver, rounds)
                continue
            if guest.driver == "none":
                guest.load_driver(driver)
                guest.stop_opensm()
                guest.run("sleep 60")  # until nobody resends a MAD; idle time is skipped
            if row in scale.OBJECTS:
                figures += scale.measure(guest, row, min(rounds, scale.MOST_ROUNDS))
            else:
                figures += datapath.measure(guest, row, rounds)
    return figures


def measure_ethernet(driver: str, rows: list[str], rounds: int) -> list[table.Figure]:
    figures = []
    with Guest(Config(driver="none", link="eth", count=True)) as guest:
        guest.insmod("bench")
        for row in rows:
            sys.stderr.write(f"bench: {driver}: {row}\n")
            figures += frames.measure(guest, driver, row, rounds)
    return figures


GUESTS = [(("load", *datapath.OPERATIONS, *scale.OBJECTS), measure_infiniband),
          (churn.ROWS, churn.measure), (load.IDLE_ROWS, load.measure_idle),
          (frames.ROWS, measure_ethernet)]


def measure(driver: str, rows: list[str], rounds: int) -> list[table.Figure]:
    figures = []
    for known, measure_rows in GUESTS:
        if chosen := [row for row in rows if row in known]:
            figures += measure_rows(driver, chosen, rounds)
    return figures


def row_prefix(text: str) -> str:
    prefix = text.strip().lower()
    if not any(row.startswith(prefix) for row in ROWS):
        raise argparse.ArgumentTypeError(f"no row starts with {text!r}; rows: {' '.join(ROWS)}")
    return prefix


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__,
                                     epilog=f"rows: {' '.join(ROWS)}")
    parser.add_argument("rows", nargs="*", type=row_prefix, metavar="ROW",
                        help="a row, or the start of some; default: all")
    parser.add_argument("--rounds", type=int, default=3, help="of each row; default: %(default)s")
    args = parser.parse_args()
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")
    rows = [row for row in ROWS if row.startswith(tuple(args.rows or [""]))]
    try:
        if counted := [row for row in rows if row not in (*provider.ROWS, *discovery.ROWS)]:
            # Counts do not depend on the host's load, so the two guests can run at once.
            with ThreadPoolExecutor() as pool:
                results = pool.map(partial(measure, rows=counted, rounds=args.rounds), DRIVERS)
                print(table.render(*results), end="\n\n", flush=True)
        if stepped := [row for row in rows if row in provider.ROWS]:
            costs = provider.measure(stepped)
            CHART.write_text(chart.draw(costs))
            print(provider.render(costs), f"chart: {CHART}", sep="\n", end="\n\n", flush=True)
        if timed := [row for row in rows if row in discovery.ROWS]:
            print(discovery.render(discovery.measure(timed, args.rounds)))
    except LabError as error:
        sys.exit(f"{parser.prog}: {error}")


if __name__ == "__main__":
    main()
