import subprocess
import sys

import pytest

from debategraph.reports import build_report, report_text
from debategraph.reports.summary import summary_text
from tests.reports.stored import item, marked, result, turn, write


def only_cell(folder, results, **more):
    (cell,) = build_report([write(folder, {"cot": results}, **more)])["cells"]
    return cell


def test_a_cell_has_the_documented_figures(tmp_path):
    cell = only_cell(tmp_path, "+" * 140 + "-" * 60)
    expected = {"dataset": "quiz", "method": "cot", "model": "m", "items": 200, "failed": 0, "accuracy": 0.7}
    assert cell.items() >= (expected | {"calls": 200, "input_tokens": 2000, "output_tokens": 1000}).items()
    assert cell["ci95"] == pytest.approx([0.633, 0.759], abs=5e-4)


def test_reading_a_run_does_not_wait_for_langgraph_to_load(tmp_path):
    code = "import sys, debategraph; debategraph.build_report(sys.argv[1]); sys.exit('langchain_core' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code, write(tmp_path, {"cot": "+-"})]).returncode == 0


def test_failures_and_open_grades_count_against_a_method_but_pending_and_goldless_items_do_not(tmp_path):
    items = [item(number, gold=None if number > 6 else "1") for number in range(9)]
    cell = only_cell(tmp_path, "++-0?x.ux", items=items)
    assert (cell["accuracy"], cell["graded"], cell["items"]) == (2 / 6, 6, 8)
    assert [cell[name] for name in ("no_answer", "undecided", "failed", "pending", "ungraded")] == [1, 1, 2, 1, 1]


def test_a_run_with_nothing_finished_has_no_accuracy(tmp_path):
    report = build_report([write(tmp_path, {"cot": "..", "llm_debate": ".."})])
    assert [(cell["accuracy"], cell["ci95"], cell["pending"]) for cell in report["cells"]] == [(None, None, 2)] * 2
    assert report["comparisons"] == report["frontiers"] == []
    assert "4 debates pending" in " ".join(report_text(report).split())


def test_a_failure_does_not_make_a_method_look_cheap(tmp_path):
    assert only_cell(tmp_path, "+xxx")["mean"]["input_tokens"] == 10


def test_each_call_is_costed_at_its_own_models_size_and_price(tmp_path):
    models = {"a": {"parameters": 8e9, "price": (1, 2)}, "b": {"parameters": 1e9, "price": (10, 20)}}
    said = [turn("1", model="a", tokens=(100, 10)), turn("1", seat=1, model="b", tokens=(7, 3))]
    folder = write(tmp_path, {("quiz", "llm_debate", "a+b"): [result(said, "1")] * 2}, models=models)
    (cell,) = build_report([folder])["cells"]
    assert cell["mean"]["flops"] == cell["flops"] / 2 == 2 * 8e9 * 110 + 2 * 1e9 * 10
    assert cell["mean"]["dollars"] == pytest.approx((120 + 130) / 1e6)


def test_unknown_counts_prices_and_sizes_are_null(tmp_path):
    cell = only_cell(tmp_path / "a", marked("+") + marked("+", tokens=(None, 5)), models={"m": {"price": (1, 1)}})
    assert (cell["input_tokens"], cell["output_tokens"], cell["dollars"]) == (None, 10, None)
    cell = only_cell(tmp_path / "b", "+")
    assert cell["dollars"] is cell["flops"] is cell["mean"]["dollars"] is None


def test_kinds_of_answer_are_shown_apart_only_where_they_are_mixed(tmp_path):
    items = [item(number, kind=kind) for number, kind in enumerate(["boolean", "text", "boolean", "text"])]
    kinds = only_cell(tmp_path / "a", "+-+x", items=items)["kinds"]
    assert {kind: rate["value"] for kind, rate in kinds.items()} == {"boolean": 1, "text": 0}
    assert only_cell(tmp_path / "b", "+-")["kinds"] == {}


def test_a_flag_counts_once_for_each_debate(tmp_path):
    cut = [turn("1", seat=seat, flags=["cut_off", "prompt_truncated"]) for seat in range(2)]
    cell = only_cell(tmp_path, [result(cut, "1", flags=["cut_off"]), result("1", "1", flags=["fallback"])])
    assert cell["flags"] == {"cut_off": 1, "fallback": 1, "prompt_truncated": 1}


def scored(outcome="scored", **scores):
    return result("2", "2", outcome=outcome, grade={"by": "scorer:any", "scores": scores})


def test_a_scorer_pools_its_own_figures(tmp_path):
    results = [scored(yes=9, no=0), scored(yes=0, no=1), *marked("x")]
    cell = only_cell(tmp_path, results, datasets={"quiz": {"scorer": "biography"}})
    assert (cell["scores"]["fact_accuracy"], cell["accuracy"], cell["analysis"]) == (0.9, None, None)
    assert "fact_accuracy 0.900" in summary_text(tmp_path)


def test_a_failure_counts_against_a_method_where_a_scorer_says_right_or_wrong(tmp_path, caplog):
    items = [item(number, gold=None) for number in range(2)]
    results = [*marked("x"), scored("right", correct=True)]
    cell = only_cell(tmp_path, results, items=items, datasets={"quiz": {"scorer": "gone_module:score"}})
    assert (cell["accuracy"], cell["scores"]) == (0.5, {"correct": 1})
    assert "cannot be imported" in caplog.text


def test_a_scorer_that_cannot_pool_its_figures_does_not_stop_the_report(tmp_path, caplog):
    cell = only_cell(tmp_path, [scored(quality=0.5)], datasets={"quiz": {"scorer": "travelplanner"}})
    assert cell["scores"] == {"quality": 0.5}
    assert "plain mean" in caplog.text
