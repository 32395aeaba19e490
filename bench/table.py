# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Figures, their targets, and the table that sets the two drivers side by side."""

from dataclasses import dataclass
from statistics import geometric_mean, median

STEADY_SPREAD = 0.02
MEAN_TARGET = 0.7


@dataclass(frozen=True)
class Figure:
    """One driver's result: a value for each round."""

    title: str
    rounds: list[float]
    ratio_target: float | None = None  # hermon's value over mlx4's is at most this
    own_target: float | None = None  # hermon's value itself is at most this
    in_mean: bool = False  # of the data path's ratios
    stalls: tuple[float, ...] = ()  # per operation: register reads, writes, and fences
    noise: float = 0  # rounds closer than this are equal, however small their value

    @property
    def value(self) -> float:
        return median(self.rounds)

    @property
    def repeats(self) -> bool:
        spread = max(self.rounds) - min(self.rounds)
        return spread <= max(self.noise, STEADY_SPREAD * abs(self.value))


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 10 or value == int(value) else f"{value:.2f}"


def target(mlx4: Figure, hermon: Figure) -> tuple[str, bool]:
    """The target in words, and whether it is met."""
    if hermon.ratio_target is not None:
        return f"ratio <= {hermon.ratio_target}", (
            hermon.value <= hermon.ratio_target * mlx4.value
            and all(ours <= theirs for ours, theirs in zip(hermon.stalls, mlx4.stalls)))
    if hermon.own_target is not None:
        return f"hermon <= {hermon.own_target}", hermon.value <= hermon.own_target
    return "", True


def row(mlx4: Figure, hermon: Figure) -> list[str]:
    wanted, met = target(mlx4, hermon)
    notes = [verdict(met)] if wanted else []
    notes += [f"{driver} VARIES from {number(min(figure.rounds))} to {number(max(figure.rounds))}"
              for driver, figure in (("mlx4", mlx4), ("hermon", hermon)) if not figure.repeats]
    ratio = f"{hermon.value / mlx4.value:.2f}" if mlx4.value and hermon.own_target is None else ""
    stalls = ["/".join(map(number, figure.stalls)) for figure in (mlx4, hermon)]
    return [hermon.title, number(mlx4.value), number(hermon.value), ratio, *stalls,
            wanted, "; ".join(notes)]


def align(rows: list[list[str]], sides: str) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows)]
    return ["  ".join(f"{cell:{side}{width}}" for cell, side, width
                      in zip(cells, sides, widths)).rstrip() for cells in rows]


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def mean_line(ratios: list[float]) -> list[str]:
    if not ratios:
        return []
    mean = round(geometric_mean(ratios), 6)
    return [f"geometric mean of {len(ratios)} posts and polls: {mean:.2f}; "
            f"target {MEAN_TARGET}: {verdict(mean <= MEAN_TARGET)}"]


def render(mlx4: list[Figure], hermon: list[Figure]) -> str:
    pairs = list(zip(mlx4, hermon, strict=True))
    rows = [["", "mlx4", "hermon", "ratio", "mlx4 r/w/f", "hermon r/w/f", "target", ""],
            *(row(*pair) for pair in pairs)]
    lines = align(rows, "<>>>>><<")
    verdicts = [met for wanted, met in (target(*pair) for pair in pairs) if wanted]
    unsteady = sum(not figure.repeats for figure in mlx4 + hermon)
    return "\n".join([*lines, "", "r/w/f: register reads, register writes, and fences with locked "
                      "instructions; a target needs none above mlx4's",
                      *mean_line([ours.value / theirs.value for theirs, ours in pairs
                                  if ours.in_mean]),
                      f"{sum(verdicts)} targets met, {verdicts.count(False)} missed; "
                      f"{unsteady} figures did not repeat"])
