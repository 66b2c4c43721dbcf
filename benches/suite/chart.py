"""The README's chart: how many times as fast as the fastest peer some operations are."""

from typing import NamedTuple

from suite.results import Results

WIDTH = 820
LABEL_WIDTH = 240
LONGEST_BAR = 400
ROW_HEIGHT = 24
TITLE = "Times as fast as the fastest peer measured, on one core"


class Bar(NamedTuple):
    label: str
    case: str
    side: str = "pozzolan"


BARS = [
    Bar("TFHE: one lookup", "tfhe.lookup"),
    Bar("TFHE: 64 lookups, multi-bit", "tfhe.lookup_batch", "pozzolan, multi-bit"),
    Bar("TFHE: u32 comparison", "integer.u32_gt"),
    Bar("TFHE: u32 product", "integer.u32_mul"),
    Bar("CKKS: product, N = 16,384", "ckks14.multiply"),
    Bar("CKKS: rotation, N = 16,384", "ckks14.rotate"),
    Bar("BGV: product, N = 16,384", "bgv14.multiply"),
    Bar("BFV: product, N = 16,384", "bfv14.multiply"),
]
# These are timed as PyPI builds them, and not as built for the CPU.
WHEELS = {"SEAL", "OpenFHE", "Lattigo"}


def draw(results: Results) -> str:
    """Returns the chart as SVG. A dashed line marks the peer's speed."""
    peers = [results.fastest_peer(bar.case) for bar in BARS]
    speedups = [
        theirs.least() / results.side(bar.case, bar.side).least()
        for bar, (_, theirs) in zip(BARS, peers, strict=True)
    ]
    unit = LONGEST_BAR / max(speedups)
    height = ROW_HEIGHT * (len(BARS) + 2)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" '
        'font-family="sans-serif" font-size="14" fill="#222">',
        f'<rect width="{WIDTH}" height="{height}" fill="#fff"/>',
        f'<text x="{LABEL_WIDTH}" y="22" font-weight="bold">{TITLE}</text>',
    ]
    for index, (bar, (peer, _), speedup) in enumerate(zip(BARS, peers, speedups, strict=True)):
        top = 36 + ROW_HEIGHT * index
        length = round(unit * speedup)
        caption = f"{speedup:.1f} &#215; {peer}" + ("'s wheel" if peer in WHEELS else "")
        parts += [
            f'<text x="{LABEL_WIDTH - 8}" y="{top + 14}" text-anchor="end">{bar.label}</text>',
            f'<rect x="{LABEL_WIDTH}" y="{top}" width="{length}" height="18" fill="#b5552d"/>',
            f'<text x="{LABEL_WIDTH + length + 6}" y="{top + 14}">{caption}</text>',
        ]
    mark = f"M{LABEL_WIDTH + round(unit)} 32V{height - 12}"
    return "\n".join([*parts, f'<path d="{mark}" stroke="#222" stroke-dasharray="3"/>', "</svg>\n"])
