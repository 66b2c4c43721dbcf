"""What the profiler and the debugger find."""

import linecache
import shutil
import subprocess
from dataclasses import dataclass, field
from typing import NamedTuple

from .._explanation import html_table

_BAR_WIDTH = 20
_MOST_SHOWN = 40
_LAYOUT_SECONDS = 20


class NodeProfile(NamedTuple):
    """One operation in a `Profile`. Its `place` is the file and the line that it came from."""

    operator: str
    place: str
    seconds: float
    estimated_seconds: float
    bytes: int


@dataclass(frozen=True, repr=False)
class Profile:
    """Where one encrypted run spent its time. It prints as a table.

    A notebook shows the costliest lines, and also the graph if Graphviz is installed.

    >>> @pozzolan.program(x=pozzolan.Encrypted(4, (-1, 1)))
    ... def square(x):
    ...     return x * x
    >>> profile = square.profile([0.5] * 4)
    >>> max(profile.nodes, key=lambda node: node.estimated_seconds).operator
    'product'
    >>> profile.dot.startswith("digraph")
    True

    Attributes:
        text: The printed table.
        dot: The program's graph for Graphviz, shaded by time.
        chrome_trace: The run's timeline, as JSON that https://ui.perfetto.dev opens.
        nodes: A `NodeProfile` for each operation.
    """

    text: str
    dot: str
    chrome_trace: str
    nodes: list[NodeProfile]

    def to_svg(self) -> str | None:
        """Returns the program's graph as SVG, drawn by Graphviz's `dot`.

        The result is None if `dot` is missing, fails, or takes over 20 seconds.
        """
        if (program := shutil.which("dot")) is None:
            return None
        try:
            return subprocess.check_output(
                [program, "-Tsvg"], input=self.dot, text=True, timeout=_LAYOUT_SECONDS
            )
        except subprocess.SubprocessError:
            return None

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        nodes = sorted(self.nodes, key=lambda node: -node.seconds)[:_MOST_SHOWN]
        longest = nodes[0].seconds or 1.0
        rows = [
            (
                "█" * round(_BAR_WIDTH * node.seconds / longest),
                f"{1e3 * node.seconds:.2f}",
                node.operator,
                node.place,
                _source(node.place),
            )
            for node in nodes
        ]
        return html_table(rows, ("", "ms", "operator", "place", "code")) + (self.to_svg() or "")


@dataclass(frozen=True)
class Divergence:
    """The first operation whose result exceeds its range or its error bound, as `debug` finds.

    >>> @pozzolan.program(x=pozzolan.Encrypted(2, (-2, 2)))
    ... def root(x):
    ...     return np.sqrt(pozzolan.assume_range(x * x, 0, 1) + 1)
    >>> found = root.debug([0.5, 2.0])
    >>> found.run, found.index, found.value, found.expected
    ('clear', 1, 4.0, (0.0, 1.0))

    Attributes:
        place: The file and the line that the operation came from.
        run: The run that went wrong: "clear", "simulated" or "encrypted".
        index: The position of the wrong element, counted with the last axis running fastest.
        value: That element's value.
        expected: The range that the value should be in.
    """

    text: str = field(repr=False)
    place: str
    run: str
    index: int
    value: float
    expected: tuple[float, float]

    def __str__(self) -> str:
        return self.text


def _source(place: str) -> str:
    file, _, line = place.rpartition(":")
    return linecache.getline(file, int(line)).strip() if line.isdigit() else ""
