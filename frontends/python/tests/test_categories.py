"""A table's columns of texts, against pandas."""

import numpy as np
import pandas as pd
import pytest

import pozzolan
from pozzolan import Encrypted, EncryptedTable, Field, errors, program

ROLES = ["sales", "design", 'R&D in ["Malmö"]', "legal"]
SURVEY = EncryptedTable(
    50, {"role": Field(categories=ROLES, nullable=True), "pay": Field((0, 900), int)}
)
FRAME = pd.DataFrame(
    {"role": ["design", "sales", None, ROLES[2], "design"], "pay": [100, 20, 3, 400, 50]}
)


@program(survey=SURVEY, contributors=True)
def by_role(survey):
    return survey.group_by("role").sum("pay")


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_groups_come_in_the_declared_order(dtype):
    assert by_role.simulate(FRAME.astype({"role": dtype})).tolist() == [20, 150, 400, None, 3]


def test_a_contributor_needs_only_the_plans_file_and_gives_one_row():
    plan = pozzolan.load(bytes(by_role.plan.client_plan))
    assert "survey.role" in repr(plan)
    assert "design" not in repr(plan)
    key = plan.keygen()
    rows = [FRAME.iloc[0], *FRAME[1:].to_dict("records")]
    first, *others = (plan.encrypt_part({"survey": row}, key.public_key()) for row in rows)
    reply = pozzolan.load(bytes(by_role.plan)).evaluate(first.join(*others), key.evaluation_key())
    assert plan.decrypt(reply, key).tolist() == [20, 150, 400, None, 3]


def test_categories_are_compared_with_texts_and_with_inputs():
    @program(survey=SURVEY, wanted=Encrypted((), (0, 3), int))
    def sums(survey, wanted):
        role = survey["role"]
        conditions = [role == "design", role != "design", role.isin({"sales", "design"})]
        conditions += [role.isin("sales"), role.isna(), role == wanted]
        return [survey.count("role"), *(survey.filter(one).sum("pay") for one in conditions)]

    assert sums.simulate(FRAME, 2) == (4, 150, 420, 170, 20, 3, 400)


@pytest.mark.parametrize("count", [1, 143])
def test_few_or_many_categories_are_kept_in_a_plan(count):
    names = [f"the district number {at}" for at in range(count)]
    homes = EncryptedTable(4, {"district": Field(categories=names)})
    last = program(homes=homes)(lambda homes: homes.filter(homes["district"] == names[-1]).count())
    plan = pozzolan.load(bytes(last.plan))
    assert plan.simulate(homes={"district": np.array(names[-1:] * 3)}) == 3


@pytest.mark.parametrize("value", ["Sales", "", 0])
def test_an_unknown_category_is_refused(value):
    words = f"'survey.role' at position 2: {value!r} is none of the categories 'sales', 'design'"
    with pytest.raises(errors.InputError, match=words):
        by_role.simulate({"role": [None, "sales", value], "pay": [1, 2, 3]})


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda t: t.mean("role"), "take only"),
        (lambda t: t.max("role"), "take only"),
        (lambda t: t.sum(t["pay"] * t["role"]), "take only"),
        (lambda t: t.sum(t["role"] // 2), "take only"),
        (lambda t: t.filter(t["role"] < "sales").count(), "take only"),
        (lambda t: t.filter(t["pay"] == t["role"]).count(), "take only"),
        (lambda t: t.filter(t["role"] == "Sales").count(), "none of the categories"),
        (lambda t: t.filter(t["role"].isin([0])).count(), "none of the categories"),
    ],
)
def test_categories_are_no_numbers(function, words):
    with pytest.raises(pozzolan.Error, match=words):
        program(t=SURVEY)(function).explain()


@pytest.mark.parametrize(
    ("declare", "words"),
    [
        (Field, "either"),
        (lambda: Field((0, 1), categories=["a", "b"]), "either"),
        (lambda: Field(["a", "b"], str), r"Field\(categories="),
        (lambda: Field(categories="ab"), "list of texts"),
        (lambda: Field(categories={"a", "b"}), "list of texts"),
        (lambda: Field(categories=["a", None]), "nullable"),
        (lambda: Field(categories=["a", "b", "a"]), "'a' twice"),
        (lambda: Field(categories=[f"number {at}" for at in range(300)]), "limit is 3800"),
        (lambda: EncryptedTable(2, {'x in ["a"]': Field((0, 1))}), "cannot contain"),
    ],
)
def test_a_declaration_is_checked(declare, words):
    with pytest.raises(errors.InputError, match=words):
        declare()
