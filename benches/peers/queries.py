#!/usr/bin/env python3
"""Times queries on encrypted tables on one thread, and checks every answer against DuckDB's.

It takes adult-test.csv, and then the names of the jobs if not all are wanted.
It needs `pip install duckdb tpchgen-cli==4.0.0`, and 4 GB in the temporary folder.
"""

import json
import math
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb

ROUNDS = 3
BLOCK_ROWS = 16_384
REPOSITORY = Path(__file__).parents[2]

LINE_ITEMS = """
    CREATE TABLE items AS SELECT
        l_shipdate - DATE '1992-01-01' AS shipped,
        l_quantity::BIGINT AS quantity,
        (l_extendedprice * 100)::BIGINT AS price,
        (l_discount * 100)::BIGINT AS discount,
        (l_tax * 100)::BIGINT AS tax,
        instr('ANR', l_returnflag) - 1 AS returned,
        instr('FO', l_linestatus) - 1 AS status
    FROM read_parquet(?) LIMIT 1000000
"""
PRICING_SUMMARY = """
    SELECT
        sum(quantity) AS sum_qty,
        sum(price) AS sum_base_price,
        sum(price * (100 - discount)) AS sum_disc_price,
        sum(price * (100 - discount) * (100 + tax)) AS sum_charge,
        avg(quantity) AS avg_qty,
        avg(price) AS avg_price,
        avg(discount) AS avg_disc,
        count(price) AS count_order
    FROM range(6) AS groups(label) LEFT JOIN rows
        ON label = 2 * returned + status AND shipped <= DATE '1998-09-02' - DATE '1992-01-01'
    GROUP BY label ORDER BY label
"""


@dataclass(frozen=True)
class Job:
    """The SQL for a job's rows and for its answers, and the workload that is its unit of time."""

    rows: str
    answers: str
    unit: str


JOBS = {
    "adult": Job(
        "SELECT column00 AS age, column04 AS education, column12 AS hours FROM adult",
        """SELECT count(*) AS count, sum(hours) AS hours FROM rows
        WHERE age > 40 AND education >= 13""",
        "bgv14.multiply",
    ),
    "q6": Job(
        "SELECT shipped, quantity, price, discount FROM items",
        """SELECT sum(price * discount) AS revenue FROM rows
        WHERE year(DATE '1992-01-01' + shipped::INT) = 1994
            AND discount BETWEEN 5 AND 7 AND quantity < 24""",
        "bgv14.multiply",
    ),
    "q1": Job("SELECT * FROM items", PRICING_SUMMARY, "bgv14.multiply"),
    "distance": Job(
        "SELECT i - 64 AS x, i - 64 + (i < 69)::INT AS y FROM range(128) AS numbers(i)",
        "SELECT (sum((x - y) * (x - y)) < 70)::INT AS near FROM rows",
        "tfhe.lookup",
    ),
    "total": Job(
        "SELECT 65535 - i * 37 AS x FROM range(256) AS numbers(i)",
        "SELECT sum(x) // 4 AS quarter FROM rows",
        "tfhe.lookup",
    ),
}


def cargo(*words: str | Path) -> dict[str, Any]:
    """Return the last line of JSON that a cargo command prints."""
    done = subprocess.run(["cargo", *words], cwd=REPOSITORY, check=True, stdout=subprocess.PIPE)
    printed: dict[str, Any] = json.loads(done.stdout.splitlines()[-1])
    return printed


def agree(found: float | None, expected: float | None) -> bool:
    """Return whether two answers are equal, or two means as near as floats allow."""
    if isinstance(found, float) and isinstance(expected, float):
        return math.isclose(found, expected, rel_tol=1e-12)
    return found == expected


def measure(database: duckdb.DuckDBPyConnection, name: str, folder: Path) -> None:
    """Time a job and its unit in turns, and print each round."""
    job = JOBS[name]
    file = folder / "rows.csv"
    database.sql(job.rows).create_view("rows")
    database.sql("FROM rows").write_csv(str(file))
    blocks = math.ceil(len(database.sql("FROM rows")) / BLOCK_ROWS)
    oracle = database.sql(job.answers)
    expected = dict(zip(oracle.columns, zip(*oracle.fetchall(), strict=True), strict=True))

    package = ["--quiet", "--package=pozzolan-cli"]
    one_thread = ["--json", "--device=cpu", "--threads=1"]
    for _ in range(ROUNDS):
        ours = cargo("bench", *package, "--bench=queries", "--", name, file)
        unit = cargo("run", *package, "--release", "--", "bench", job.unit, *one_thread)["ms"]
        for output, column in expected.items():
            pairs = zip(ours["answers"][output], column, strict=True)
            if not all(agree(*pair) for pair in pairs):
                sys.exit(f"{name}: {output} is {ours['answers'][output]}, but DuckDB has {column}")
        seconds = ours["seconds"]
        block = 1000 * min(seconds["run"], seconds["second run"]) / blocks
        steps = ", ".join(f"{step} {time:.3f} s" for step, time in seconds.items())
        print(f"{name}: {steps}; peak {ours['peak_bytes'] / 1e6:.0f} MB")
        print(f"  a block takes {block:.1f} ms, or {block / unit:.1f} {job.unit} of {unit:.2f} ms")


def main(adult: str, names: list[str], folder: Path) -> None:
    """Load the tables, and measure each job."""
    generate = ["tpchgen-cli", "parquet", "--scale-factor=0.17", "--tables=lineitem"]
    subprocess.run(generate, cwd=folder, check=True)
    database = duckdb.connect()
    database.execute(LINE_ITEMS, [str(folder / "lineitem.parquet")])
    database.execute("CREATE TABLE adult AS FROM read_csv(?, header = false)", [adult])
    for name in names or JOBS:
        measure(database, name, folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], sys.argv[2:], Path(scratch))
