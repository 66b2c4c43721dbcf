"""Figures as the text of a table's cells."""

from collections.abc import Iterable, Sequence

from suite.results import Rounds


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in (headings, *rows)]
    return "\n".join([lines[0], "|---" * len(headings) + "|", *lines[1:]])


def rounded(value: float, digits: int = 3) -> str:
    """Returns a number with so many significant digits, and no exponent."""
    scientific = f"{value:.{digits - 1}e}"
    decimals = max(0, digits - 1 - int(scientific.partition("e")[2]))
    return f"{float(scientific):,.{decimals}f}"


def in_units(value: float, units: dict[str, float]) -> str:
    """Returns a value in the largest unit that it reaches, or else in the last one."""
    reached = (name for name, unit in units.items() if float(f"{abs(value):.3g}") >= unit)
    name = next(reached, list(units)[-1])
    return f"{rounded(value / units[name])} {name}"


def duration(seconds: float) -> str:
    return in_units(seconds, {"s": 1, "ms": 1e-3, "µs": 1e-6})


def size(count: float) -> str:
    if count < 1000:
        return f"{count:.0f} B"
    return in_units(count, {"GB": 1e9, "MB": 1e6, "kB": 1e3})


def time(side: Rounds | None, figure: str = "seconds") -> str:
    """Returns the time of the fastest round, and how much longer the slowest one took."""
    if side is None:
        return ""
    least = side.least(figure)
    if len(side.figures[figure]) == 1:
        return f"{duration(least)} (one round)"
    return f"{duration(least)} (+{side.most(figure) / least - 1:.0%})"


def ratio(above: Sequence[float], below: Sequence[float]) -> str:
    """Returns the ratio of two sides' least times, and the range of their ratios in one round."""
    rounds = [first / second for first, second in zip(above, below, strict=True)]
    overall = rounded(min(above) / min(below), 2)
    if len(rounds) == 1:
        return overall
    return f"{overall} ({rounded(min(rounds), 2)} to {rounded(max(rounds), 2)})"


def speedup(ours: Rounds, theirs: Rounds) -> str:
    return ratio(theirs.figures["seconds"], ours.figures["seconds"])
