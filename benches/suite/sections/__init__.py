"""The sections, in the order of docs/benchmarks.md."""

from suite.sections import (
    bootstrap,
    files,
    integers,
    long_jobs,
    lookups,
    networks,
    programs,
    python,
    queries,
    rlwe,
    serving,
    threads,
    trees,
)

SECTIONS = {
    "trees": trees.SECTION,
    "networks": networks.SECTION,
    "queries": queries.SECTION,
    "serving": serving.SECTION,
    "python": python.SECTION,
    "long-jobs": long_jobs.SECTION,
    "lookups": lookups.SECTION,
    "integers": integers.SECTION,
    "rlwe": rlwe.SECTION,
    "bootstrap": bootstrap.SECTION,
    "threads": threads.SECTION,
    "programs": programs.SECTION,
    "files": files.SECTION,
}
