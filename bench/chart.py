# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The providers' rows as a bar chart, in SVG."""

from collections.abc import Iterator

from .provider import ROWS, Row

LABELS, FULL, MARGIN, BAR, PITCH, TOP = 190, 400, 60, 7, 38, 56
SERIES = {"stock": "#9aa0a6", "native": "#0b57d0", "lockless": "#7cacf8", "floor": "#202124"}


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:g}" y="{y:g}" {attributes}>{words}</text>'


def bar(x: float, y: float, width: float, series: str) -> str:
    return f'<rect x="{x:g}" y="{y:g}" width="{width:.0f}" height="{BAR}" fill="{SERIES[series]}"/>'


def group(row: Row, top: int) -> Iterator[str]:
    yield text(LABELS - 8, top + 2.5 * BAR, ROWS[row.name], 'text-anchor="end"')
    for place, series in enumerate(SERIES):
        instructions = getattr(row, series).instructions
        width, y = round(FULL * instructions / row.stock.instructions), top + place * (BAR + 1)
        yield bar(LABELS, y, width, series)
        yield text(LABELS + width + 4, y + BAR, f"{instructions:,}", 'font-size="8"')


def draw(rows: list[Row]) -> str:
    width, height = LABELS + FULL + MARGIN, TOP + PITCH * len(rows)
    parts = [f'<rect width="{width}" height="{height}" fill="white"/>',
             text(LABELS, 18, "Instructions, as a share of the stock provider's")]
    for place, series in enumerate(SERIES):
        x = LABELS + place * FULL / len(SERIES)
        parts += [bar(x, 32, 14, series), text(x + 18, 40, series)]
    for place, row in enumerate(rows):
        parts += group(row, TOP + place * PITCH)
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
                      'font-family="sans-serif" font-size="12">', *parts, "</svg>\n"])
