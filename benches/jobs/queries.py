"""`DATA WORK` writes each query's rows as NAME.csv, and DuckDB's answers as NAME.json."""

import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import duckdb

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
    """The SQL for a job's rows and for its answers."""

    rows: str
    answers: str


JOBS = {
    "adult": Job(
        "SELECT column00 AS age, column04 AS education, column12 AS hours FROM adult",
        """SELECT count(*) AS count, sum(hours) AS hours FROM rows
        WHERE age > 40 AND education >= 13""",
    ),
    "q6": Job(
        "SELECT shipped, quantity, price, discount FROM items",
        """SELECT sum(price * discount) AS revenue FROM rows
        WHERE year(DATE '1992-01-01' + shipped::INT) = 1994
            AND discount BETWEEN 5 AND 7 AND quantity < 24""",
    ),
    "q1": Job("SELECT * FROM items", PRICING_SUMMARY),
    "distance": Job(
        "SELECT i - 64 AS x, i - 64 + (i < 69)::INT AS y FROM range(128) AS numbers(i)",
        "SELECT (sum((x - y) * (x - y)) < 70)::INT AS near FROM rows",
    ),
    "total": Job(
        "SELECT 65535 - i * 37 AS x FROM range(256) AS numbers(i)",
        "SELECT sum(x) // 4 AS quarter FROM rows",
    ),
}


def main(data: Path, work: Path) -> None:
    database = duckdb.connect()
    with tempfile.TemporaryDirectory() as folder:
        generator = Path(sys.executable).with_name("tpchgen-cli")
        options = ["parquet", "--scale-factor=0.17", "--tables=lineitem"]
        subprocess.run([generator, *options], cwd=folder, check=True)
        database.execute(LINE_ITEMS, [f"{folder}/lineitem.parquet"])
    adult = str(data / "tables/adult-test.csv")
    database.execute("CREATE TABLE adult AS FROM read_csv(?, header = false)", [adult])
    for name, job in JOBS.items():
        database.sql(job.rows).create_view("rows")
        database.sql("FROM rows").write_csv(str(work / f"{name}.csv"))
        answers = database.sql(job.answers)
        columns = dict(zip(answers.columns, zip(*answers.fetchall(), strict=True), strict=True))
        (work / f"{name}.json").write_text(json.dumps(columns))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
