"""The results of one run: the machine, the revision, and each figure of each round."""

import json
import os
import re
import statistics
import subprocess
from dataclasses import asdict, dataclass, field
from datetime import date
from pathlib import Path

from suite.process import BENCHES, ROOT

PUBLISHED = BENCHES / "results.json"

# For each case and each of its sides, each figure's value in each round.
Cases = dict[str, dict[str, dict[str, list[float]]]]


@dataclass(frozen=True)
class Conditions:
    """Where and on what the run was made."""

    cpu: str
    vector_extensions: list[str]
    cores: int
    memory_bytes: int
    is_virtual: bool
    rust: str
    revision: str
    date: str

    @staticmethod
    def read() -> "Conditions":
        """Describes this machine and this checkout."""

        def output(*command: str) -> str:
            return subprocess.check_output(command, cwd=ROOT, text=True).strip()

        fields = json.loads(output("lscpu", "--json"))["lscpu"]
        cpu = {entry["field"].rstrip(":"): entry["data"] for entry in fields}
        flags = cpu["Flags"].split()
        family = f" (family {cpu['CPU family']}, model {cpu['Model']})"
        return Conditions(
            cpu=cpu["Model name"] + family,
            vector_extensions=[name for name in ("avx2", "avx512f", "avx512ifma") if name in flags],
            cores=len(os.sched_getaffinity(0)),
            memory_bytes=os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"),
            is_virtual="hypervisor" in flags,
            rust=output("rustc", "--version").split()[1],
            revision=output("git", "describe", "--always", "--dirty"),
            date=date.today().isoformat(),
        )


@dataclass(frozen=True)
class Rounds:
    """What one side of one case gave in each round."""

    figures: dict[str, list[float]]

    def least(self, figure: str = "seconds") -> float:
        return min(self.figures[figure])

    def most(self, figure: str = "seconds") -> float:
        return max(self.figures[figure])

    def median(self, figure: str) -> float:
        return statistics.median(self.figures[figure])


@dataclass
class Results:
    conditions: Conditions
    cases: Cases = field(default_factory=dict)

    def side(self, case: str, name: str = "pozzolan") -> Rounds:
        return Rounds(self.cases[case][name])

    def fastest(self, case: str, library: str) -> Rounds | None:
        """Returns a library's fastest setting. Its sides are named "LIBRARY, SETTING"."""
        names = [name for name in self.cases[case] if name.partition(", ")[0] == library]
        return min((self.side(case, name) for name in names), key=Rounds.least, default=None)

    def fastest_peer(self, case: str) -> tuple[str, Rounds]:
        """Returns the name and the rounds of the fastest library other than ours."""
        names = [name for name in self.cases[case] if not name.startswith("pozzolan")]
        name = min(names, key=lambda name: self.side(case, name).least())
        return name.partition(", ")[0], self.side(case, name)

    def save(self, path: Path) -> None:
        text = json.dumps(asdict(self), indent=1)
        # A figure's rounds stay on one line.
        lines = re.sub(r"\[\n[^]]*\]", lambda rounds: json.dumps(json.loads(rounds[0])), text)
        path.write_text(lines + "\n")

    @staticmethod
    def load(path: Path) -> "Results":
        saved = json.loads(path.read_text())
        return Results(Conditions(**saved["conditions"]), saved["cases"])
