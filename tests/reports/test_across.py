import csv

import pytest

from debategraph.errors import DataError
from debategraph.reports import build_report, report_text
from debategraph.reports.published import load_published
from tests.reports.stored import marked, write


def test_domains_average_their_data_sets_and_never_a_part_of_them(tmp_path):
    domains = {"a": {"domain": "maths"}, "b": {"domain": "maths"}, "c": {"domain": "medicine"}}
    cells = {("a", "cot", "m"): "++++", ("b", "cot", "m"): "++--", ("c", "cot", "m"): "----", ("a", "io", "m"): "++++"}
    cot, io = build_report([write(tmp_path, cells, datasets=domains)])["grid"]["rows"]
    assert [mean["accuracy"] for mean in (*cot["domains"].values(), cot["average"])] == [0.75, 0, 0.5]
    assert io["domains"]["maths"] is io["average"] is None


def test_the_frontier_holds_the_cells_that_none_beats(tmp_path):
    costs = {
        "io": ("+---", 5),
        "cot": ("++--", 10),
        "dmad": ("++--", 20),
        "div_mad": ("++--", 10),
        "down": ("+++-", 50),
    }
    report = build_report([write(tmp_path, {m: marked(marks, tokens=(n, None)) for m, (marks, n) in costs.items()})])
    tokens, seconds = report["frontiers"]
    assert (tokens["axis"], seconds["axis"]) == ("input_tokens", "seconds")
    best = [report["cells"][point["cell"]]["method"] for point in tokens["points"] if point["frontier"]]
    assert best == ["io", "cot", "div_mad", "down"]


def test_a_curve_joins_specs_that_differ_in_one_thing(tmp_path):
    keys = ["rounds=4", "rounds=1", "rounds=2", "agents=5", "agents=1", "rounds=3,topology=ring", "agents=4,rounds=5"]
    report = build_report([write(tmp_path, {f"llm_debate:{key}": "+-" for key in keys})])
    found = [(curve["over"], curve["held"], [p["value"] for p in curve["points"]]) for curve in report["curves"]]
    assert found == [("rounds", "3 agents", [1, 2, 4]), ("agents", "2 rounds", [1, 3, 5])]


def test_a_mixed_team_meets_the_best_and_worst_of_its_own_models(tmp_path):
    alone = {"a": "+---", "b": "+++-", "other": "++++"}
    one = write(tmp_path / "one", {("quiz", "llm_debate", model): marks for model, marks in alone.items()})
    report = build_report([one, write(tmp_path / "two", {("quiz", "llm_debate", "a+b+c"): "++--"})])
    (team,) = report["teams"]
    assert (team["best"]["difference"], team["worst"]["difference"], team["missing"]) == (-0.25, 0.25, ["c"])
    assert "best: b" in report_text(report)


def published(folder, model, method="cot", dataset="math", *, file=None, **settings):
    report = build_report([write(folder, {(dataset, method, model): "+-"}, **settings)], published=file)
    return report["cells"][0]["published"]


@pytest.mark.parametrize(
    ("model", "theirs"),
    [
        ("vllm:Qwen/Qwen2.5-7B-Instruct", "Qwen2.5-7B"),
        ("qwen2.5:14b", "Qwen2.5-14B"),
        ("meta-llama/Meta-Llama-3.1-8B-Instruct", "LLaMA3.1-8B"),
        ("llama3.1:8b", "LLaMA3.1-8B"),
        ("openai:gpt-4o-mini-2024-07-18", "GPT-4o-mini"),
        ("Qwen/Qwen2.5-Math-7B-Instruct", None),
        ("Qwen/Qwen2.5-0.5B-Instruct", None),
        ("gpt-4o", None),
        ("Qwen2.5-7B+Qwen2.5-14B", "Qwen2.5-7B"),  # only the first model speaks in cot
    ],
)
def test_a_published_cell_needs_the_same_model(tmp_path, model, theirs):
    found = published(tmp_path, model)
    assert (found and found["model"]) == theirs


def test_a_published_cell_says_how_the_protocol_differs(tmp_path):
    found = published(tmp_path, "Qwen2.5-7B-AWQ", "llm_debate:faithful=true,agents=4", temperature=0)
    assert found["accuracy"] == 0.786
    expected = {"agents 4, not 3", "2 items, not 500", "temperature 0, not 0.5", "a quantised model"}
    assert set(found["differs"]) == expected | {"our own prompts", "not graded by xVerify"}


def test_xverify_with_our_prompt_keeps_a_caveat(tmp_path):
    for template, caveats in ((None, 1), ("{output} {answer}", 0)):
        judge = {"model": "xVerify-9B-C", "always": True, "template": template}
        found = published(tmp_path / str(caveats), "Qwen2.5-7B", judge=judge)
        assert sum("xVerify" in line for line in found["differs"]) == caveats


def test_published_figures_can_come_from_a_file_or_the_environment(tmp_path, monkeypatch):
    (file := tmp_path / "paper.csv").write_text("model,method,dataset,accuracy\nm,cot,MATH,12.5\n")
    assert published(tmp_path / "a", "m", file=file)["accuracy"] == 0.125
    monkeypatch.setenv("DEBATEGRAPH_PUBLISHED", str(file))
    assert published(tmp_path / "b", "m")["source"] == "paper.csv"


@pytest.mark.parametrize(
    "text", ["Table 2\nModel;Method;Dataset;Accuracy\nm;cot;MATH;12,5 %\n", "model\tmethod\tMATH\nm\tcot\t12.5\n"]
)
def test_published_figures_are_read_as_any_table_is(tmp_path, text):
    (file := tmp_path / "paper.csv").write_text(text, "utf-16")
    assert published(tmp_path / "a", "m", file=file)["accuracy"] == 0.125


@pytest.mark.parametrize(
    ("text", "cause"),
    [("model,method\n", "no column 'dataset'"), ("model,method,dataset,accuracy\nm,cot,math,nan\n", "line 2")],
)
def test_a_bad_file_of_published_figures_is_named(tmp_path, text, cause):
    (file := tmp_path / "paper.csv").write_text(text)
    with pytest.raises(DataError, match=cause):
        published(tmp_path / "run", "m", file=file)


def test_the_shipped_table_is_the_papers(data):
    with (data / "m3mad_published.csv").open() as file:
        rows = [(row["model"], row["method"], row["dataset"], float(row["accuracy"])) for row in csv.DictReader(file)]
    shipped = [
        (f["model"], f["method"], f["dataset"], round(f["accuracy"] * 100, 4)) for f in load_published().values()
    ]
    assert sorted(shipped) == sorted(rows)
