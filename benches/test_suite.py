import pytest

from suite import cells, pages
from suite.models import Job, check
from suite.process import BenchmarkError, numbers
from suite.results import PUBLISHED, Results, Rounds
from suite.section import Case, measure


def test_the_docs_show_the_published_results():
    for path, text in pages.generate(Results.load(PUBLISHED)).items():
        assert path.read_text() == text, f"{path} differs: run benches/measure.py --publish"


def test_each_passage_stands_once_in_the_docs():
    marked = [
        found[2] for page in pages.PAGES for found in pages.PASSAGE.finditer(page.read_text())
    ]
    assert sorted(marked) == sorted(pages.PASSAGES)


def test_another_result_changes_the_readme_the_tables_and_the_chart():
    results = Results.load(PUBLISHED)
    for case in ("xgboost", "tfhe.lookup"):
        figures = results.cases[case]["pozzolan"]
        figures["seconds"] = [2 * seconds for seconds in figures["seconds"]]
    assert all(path.read_text() != text for path, text in pages.generate(results).items())


def test_results_come_back_from_their_file(tmp_path):
    results = Results.load(PUBLISHED)
    results.save(tmp_path / "results.json")
    assert Results.load(tmp_path / "results.json") == results


def test_sides_take_turns_for_their_cases_rounds():
    clock = iter(range(100))

    def side():
        return {"seconds": next(clock)}

    measured = measure([Case("short", {"a": side, "b": side}, 2), Case("long", {"a": side}, 1)])
    assert measured == {
        "short": {"a": {"seconds": [0, 3]}, "b": {"seconds": [1, 4]}},
        "long": {"a": {"seconds": [2]}},
    }


def test_a_ratio_is_to_the_fastest_setting_of_the_fastest_peer():
    results = Results.load(PUBLISHED)
    rounds = {
        "pozzolan": [1, 2],
        "pozzolan, b": [0.5, 9],
        "A, x": [9, 9],
        "A, y": [4, 3],
        "B": [5, 5],
    }
    results.cases["case"] = {side: {"seconds": seconds} for side, seconds in rounds.items()}
    name, theirs = results.fastest_peer("case")
    assert name == "A"
    assert cells.speedup(results.side("case"), theirs) == "3.0 (1.5 to 4.0)"
    assert results.fastest("case", "A") == theirs


@pytest.mark.parametrize(
    ("seconds", "text"),
    [
        ([0.004, 0.0042], "4.00 ms (+5%)"),
        ([0.99996], "1.00 s (one round)"),
        ([5634.0, 5634.0], "5,630 s (+0%)"),
        ([2e-7, 4e-7], "0.200 µs (+100%)"),
    ],
)
def test_a_time_has_three_digits_and_its_spread(seconds, text):
    assert cells.time(Rounds({"seconds": seconds})) == text


def test_a_line_of_json_gives_flat_figures_in_seconds():
    line = {"workload": "x", "ms": 4, "items": 3, "row": {"request_ms": 2, "refusal_ms": None}}
    assert numbers(line) == {"seconds": 0.004, "items": 3, "row.request_seconds": 0.002}


@pytest.mark.parametrize("wrong", ["0.7002", "nan"])
def test_a_wrong_score_ends_the_run(tmp_path, wrong):
    job = Job(tmp_path / "model.onnx", tmp_path / "rows.csv", [["1", "0.3", "0.7"]])
    assert check([["1", "0.3000", "0.7001"]], job)["labels_changed"] == 0
    with pytest.raises(BenchmarkError, match="onnxruntime"):
        check([["1", "0.3000", wrong]], job)
