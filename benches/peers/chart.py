#!/usr/bin/env python3
"""Draws docs/speed.svg from the ratios in the tables of docs/benchmarks.md."""

from pathlib import Path
from typing import NamedTuple

DOCS = Path(__file__).resolve().parents[2] / "docs"
LEFT, ROW, UNIT, WIDTH = 220, 24, 56, 820


class Bar(NamedTuple):
    row: str  # How its row's first cell begins.
    label: str
    peer: str


BARS = [
    Bar("`tfhe.lookup`", "TFHE: one lookup", "tfhe-rs"),
    Bar("`tfhe.lookup_paired`", "TFHE: 64 lookups, multi-bit", "tfhe-rs"),
    Bar("`integer.u32_gt`", "TFHE: u32 comparison", "tfhe-rs"),
    Bar("`integer.u32_mul`", "TFHE: u32 product", "tfhe-rs"),
    Bar("`ckks14.multiply`", "CKKS: product, N = 16,384", "Poulpy"),
    Bar("`ckks14.rotate`", "CKKS: rotation, N = 16,384", "Poulpy"),
    Bar("`bgv14.multiply`", "BGV: product, N = 16,384", "OpenFHE's wheel"),
    Bar("`bfv14.multiply`", "BFV: product, N = 16,384", "OpenFHE's wheel"),
]


def ratio(lines: list[str], row: str) -> float:
    """The cell of the first such row, under the first heading of its table that begins with "Ratio"."""
    headings: list[str] = []
    for line in lines:
        cells = [cell.strip() for cell in line.split("|")[1:-1]]
        headings = (headings or cells) if cells else []
        if cells and cells[0].startswith(row):
            return float(next(cell for cell, head in zip(cells, headings) if head.startswith("Ratio")))
    raise SystemExit(f"docs/benchmarks.md has no row for {row}")


def main() -> None:
    lines = (DOCS / "benchmarks.md").read_text().splitlines()
    height = ROW * (len(BARS) + 2)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" '
        'font-family="sans-serif" font-size="14" fill="#222">',
        f'<rect width="{WIDTH}" height="{height}" fill="#fff"/>',
        f'<text x="{LEFT}" y="22" font-weight="bold">Times as fast as the fastest peer measured, on one Zen 5 core</text>',
    ]
    for index, bar in enumerate(BARS):
        times, top = ratio(lines, bar.row), ROW * index + 36
        parts += [
            f'<text x="{LEFT - 8}" y="{top + 14}" text-anchor="end">{bar.label}</text>',
            f'<rect x="{LEFT}" y="{top}" width="{UNIT * times:.0f}" height="18" fill="#b5552d"/>',
            f'<text x="{LEFT + UNIT * times + 6:.0f}" y="{top + 14}">{times:.1f} × {bar.peer}</text>',
        ]
    parts.append(f'<path d="M{LEFT + UNIT} 32V{height - 12}" stroke="#222" stroke-dasharray="3"/>')
    (DOCS / "speed.svg").write_text("\n".join([*parts, "</svg>\n"]))


if __name__ == "__main__":
    main()
