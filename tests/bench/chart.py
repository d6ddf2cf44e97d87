"""Draws docs/speed.svg from the first table of docs/performance.md."""

import math
import re
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"
COLOURS = {"Warren": "#0b6bcb", "KLEE": "#d9730d", "BINSEC": "#2e8b57", "angr": "#8a4fbf"}
TICKS = {0.001: "1 ms", 0.01: "10 ms", 0.1: "0.1 s", 1: "1 s", 10: "10 s"}
WIDTH, LEFT, TOP, ROW, DECADE = 720, 110, 56, 24, 135


def x_of(seconds: float) -> int:
    return round(LEFT + DECADE * math.log10(seconds / min(TICKS)))


def dot(x: int, y: int, colour: str, is_bound: bool = False) -> str:
    fill = "white" if is_bound else colour
    return f'<circle cx="{x}" cy="{y}" r="5" fill="{fill}" stroke="{colour}" stroke-width="2"/>'


def text(x: int, y: int, words: str, anchor: str = "start") -> str:
    return f'<text x="{x}" y="{y + 4}" text-anchor="{anchor}">{words}</text>'


def main() -> None:
    table = re.findall(r"(?:^\|.*\n)+", (DOCS / "performance.md").read_text(), re.MULTILINE)[0]
    heading, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines())
    bottom = TOP + ROW * len(rows)
    parts = [f'<rect width="{WIDTH}" height="{bottom + ROW}" fill="white"/>']
    for seconds, label in TICKS.items():
        parts.append(f'<path d="M{x_of(seconds)} {TOP - ROW // 2}V{bottom - ROW // 2}" stroke="#ccc"/>')
        parts.append(text(x_of(seconds), bottom, label, "middle"))
    legend = [*((tool, colour, False) for tool, colour in COLOURS.items()), ("out of time", "#666", True)]
    for index, (label, colour, is_bound) in enumerate(legend):
        x = LEFT + 100 * index
        parts += [dot(x, 18, colour, is_bound), text(x + 12, 18, label)]
    for index, row in enumerate(rows):
        y = TOP + ROW * index
        parts += [text(LEFT - 12, y, row[0], "end"), f'<path d="M{LEFT} {y}H{WIDTH - 20}" stroke="#eee"/>']
        for tool, colour in COLOURS.items():
            cell = row[heading.index(tool)]
            parts.append(dot(x_of(float(cell.removeprefix("over "))), y, colour, cell.startswith("over ")))
    size = f'viewBox="0 0 {WIDTH} {bottom + ROW}" width="{WIDTH}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    (DOCS / "speed.svg").write_text("\n".join([opening, *parts, "</svg>\n"]))


if __name__ == "__main__":
    main()
