"""Finds each role's mean salary from 100 encrypted answers. The parties share only files."""

import time
from pathlib import Path

import numpy as np
import pandas as pd

import pozzolan

PEOPLE = 100
ROLES = ["design", "engineering", "sales", "support"]
FIELDS = {"role": pozzolan.Field(categories=ROLES), "salary": pozzolan.Field((0, 500_000), int)}


@pozzolan.program(survey=pozzolan.EncryptedTable(PEOPLE, FIELDS), contributors=True)
def means(survey: pozzolan.Table) -> pozzolan.Tensor:
    return survey.group_by("role").mean("salary")


random = np.random.default_rng(0)
answers = pd.DataFrame(
    {"role": random.choice(ROLES, PEOPLE), "salary": random.integers(30_000, 200_000, PEOPLE)}
)
start = time.perf_counter()

# The organiser.
plan = means.plan.client_plan
key = plan.keygen()
plan.save("survey.plan")
key.public_key().save("survey.public")
key.evaluation_key().save("survey.evaluation")

# Each contributor.
for number, answer in enumerate(answers.to_dict("records")):
    part = pozzolan.ClientPlan("survey.plan").encrypt_part({"survey": answer}, "survey.public")
    part.save(f"{number}.answer")

# The server.
first, *others = Path().glob("*.answer")
means.plan.evaluate(pozzolan.Part(first).join(*others), "survey.evaluation").save("survey.reply")

# The organiser.
found = plan.decrypt("survey.reply", key)
seconds = time.perf_counter() - start

error = np.abs(found - answers.groupby("role")["salary"].mean()[ROLES].to_numpy()).max()
assert error <= 1e-4, error
size = first.stat().st_size / 1e6
print(f"survey: {PEOPLE} answers of {size:.1f} MB in {seconds:.1f} s, off by {error:.1e}")
