"""The tables and the commands that several tests use."""

import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import pozzolan

ROOT = Path(__file__).parents[3]


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def penguins():
    """A table with texts and gaps, whose index is not its rows' positions."""
    table = pd.read_csv(ROOT / "examples/data/penguins.csv")
    return table.set_axis([f"bird {row}" for row in range(len(table))])


@pytest.fixture(scope="session")
def model(cancer):
    return pozzolan.compile(cancer["classifier"], cancer["X_train"])


@pytest.fixture
def python():
    """Runs an interpreter of its own, which must succeed, and returns its standard output."""

    def run(*arguments, under=()):
        command = [*under, sys.executable, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
