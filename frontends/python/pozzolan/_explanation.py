"""What a plan promises and takes."""

import html
from collections.abc import Iterable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True, repr=False)
class Explanation:
    """What a plan guarantees, reveals and costs, before any key exists. It prints as a table.

    The costs are those of one run on one thread. For a model, a run is one batch of rows.

    >>> explanation = pozzolan.compile(classifier, X_train).explain()
    >>> explanation.security, explanation.error_bound
    (128, 0.0001)
    >>> print(explanation)
    input columns        30: "mean radius", ...

    Attributes:
        scheme: The scheme that the inputs are encrypted in: "CKKS", "BGV", "BFV" or "TFHE".
        parts: A pair for each part of the plan, in the order that the parts run. A pair has the
            part's scheme, and the file and line of the first operation that needs that scheme, or
            None if there is no such operation.
        security: The bits of security, or None if the parameters are insecure.
        error_bound: The most that a real output is off by. Integers are exact.
        seconds: The estimated time of a run.
        peak_memory: The estimated bytes that a run holds at once.
        evaluation_key_bytes: The length of the evaluation key's file.
        query_bytes: The length of a query's file.
        reply_bytes: The length of a reply's file.
        bootstraps: About how many bootstraps a run takes. Each TFHE lookup counts as one.
        table: The name and the value of each printed line.
        disclosures: For a model, what its results reveal to the client.
    """

    scheme: str
    parts: list[tuple[str, str | None]]
    security: int | None
    error_bound: float
    seconds: float
    peak_memory: int
    evaluation_key_bytes: int
    query_bytes: int
    reply_bytes: int
    bootstraps: int
    table: list[tuple[str, str]]
    disclosures: list[str]

    def __repr__(self) -> str:
        return "\n".join([*(f"{name:<21}{value}" for name, value in self.table), *self.disclosures])

    def _repr_html_(self) -> str:
        notes = "".join(f"<p>{html.escape(note)}</p>" for note in self.disclosures)
        return html_table(self.table) + notes


def html_table(rows: Iterable[Sequence[str]], header: Sequence[str] = ()) -> str:
    """Returns a table for a notebook. Every cell stays text."""

    def line(cells: Sequence[str], tag: str) -> str:
        start = f'<{tag} style="text-align: left">'
        return f"<tr>{''.join(f'{start}{html.escape(cell)}</{tag}>' for cell in cells)}</tr>"

    lines = [line(header, "th")] if header else []
    lines += [line(row, "td") for row in rows]
    # These classes keep a notebook from reading a dollar sign as the start of a formula.
    return f'<table class="tex2jax_ignore mathjax_ignore">{"".join(lines)}</table>'
