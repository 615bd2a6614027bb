import json

import pytest

from debategraph import Item, as_model
from debategraph.errors import InputError
from debategraph.evaluation.scorers import find_scorer
from debategraph.testing import ScriptedModel
from tests.commands import command
from tests.evaluation.conftest import judged

RUBRIC = """
scale: 1-5
levels: {1: useless, 5: flawless}
pass: 4
criteria:
  accuracy: {description: "It is true, {braces} and all.", weight: 3}
  clarity: It is easy to follow.
"""
TASKS = [{"question": "Explain tides."}, {"question": "Explain rain."}]
FLAGS = ("--scorer", "rubric:file=rubric.yaml", "--judge", "judge")


@pytest.fixture
def rubric(bench, tmp_path):
    bench.judge = lambda request: "2" if "easy" in request.text else "5" if "tides" in request.text else "3"
    (file := tmp_path / "rubric.yaml").write_text(RUBRIC)
    return file


def test_each_criterion_is_rated_and_weighed(bench, rubric):
    assert bench.run(TASKS, *FLAGS).code == 0
    assert bench.outcomes() == ["right", "wrong"]
    assert bench.scores() == {"score": 3.5, "normalised_score": 0.625, "score_accuracy": 4, "score_clarity": 2}
    assert [("5: flawless" in request.text) for request in judged(bench)] == [True] * 4


def test_a_changed_rubric_is_refused_and_regrading_pays_only_for_what_changed(bench, rubric):
    bench.run(TASKS, *FLAGS)
    rubric.write_text(RUBRIC.replace("easy", "quick"))
    ended = bench.run(TASKS, *FLAGS)
    assert ended.code == 2
    assert "rubric.criteria.clarity.description: was 'It is easy to follow.'" in ended.err

    assert bench.command("regrade", *FLAGS[:2], "--max-calls", 6).code == 1
    assert "undecided" in bench.outcomes()
    rubric.unlink()
    assert bench.command("resume", "--max-calls", 8).code == 0
    assert (len(bench.server.requests), bench.scores()["score_clarity"]) == (8, 4)


def test_a_rubric_from_a_column_may_be_text_a_list_or_a_whole_rubric(bench):
    cells = ["Names the moon.", ["Names clouds.", "Is short."], json.dumps({"criteria": {"tone": "Is kind."}})]
    bench.judge = lambda request: "0" if "Is short" in request.text else "1"
    rows = [{"question": f"Explain {n}.", "My Rubric": cell} for n, cell in enumerate(cells)]
    assert bench.run(rows, "--scorer", "rubric:column=my_rubric,scale=0-1", "--judge", "judge").code == 0
    assert bench.scores() == pytest.approx({"score": 2.5 / 3, "normalised_score": 2.5 / 3})
    assert not any("Names" in request.text for request in bench.server.requests if request["model"] == "stub")


def test_a_study_finds_the_rubric_beside_it_and_a_dry_run_counts_the_judge(bench, rubric, tmp_path):
    (folder := tmp_path / "study").mkdir()
    rubric.rename(folder / "rubric.yaml")
    (folder / "tasks.jsonl").write_text("\n".join(map(json.dumps, TASKS)))
    (folder / "s.yaml").write_text("datasets: tasks.jsonl\nmethods: cot\nscorer: rubric:file=rubric.yaml")
    words = ["study", folder / "s.yaml", "--model", "stub", "--judge", "judge", "--base-url", bench.server.url]
    assert " 6" in command(*words, "--dry-run").out
    assert (command(*words, "--out", bench.out).code, bench.scores()["score"]) == (0, 3.5)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["rubric:file=rubric.yaml"], "needs a judge"),
        (["rubric"], "give one of file="),
        (["rubric:fil=rubric.yaml"], "Did you mean 'file'"),
        (["rubric:file=none.yaml"], "cannot be read"),
        (["rubric:file=rubric.yaml,scale=1-3"], "5 is not on the scale"),
        (["rubric:criteria=Is kind,scale=5-1"], "must rise"),
        (["rubric:column=guide"], "has no column 'guide'"),
    ],
)
def test_a_bad_rubric_is_refused_before_any_call(bench, rubric, flags, message):
    ended = bench.run(TASKS, "--scorer", *flags)
    assert (ended.code, bench.server.requests) == (2, [])
    assert message in ended.err


def test_a_misspelt_key_is_pointed_to_the_one_that_files_take():
    with pytest.raises(InputError, match="Did you mean 'pass'"):
        find_scorer("rubric:criteria=true,passs=4")


async def test_a_rating_is_a_stated_point_of_the_scale():
    rated = ["4", "4.", "**4/5**", "Rating: [[4]]", '{"score": 4.0}', "1. Clear.\n2. True.\nScore: 4 out of 5"]
    rated += ["I would rate it a 4.", "I give the response a score of 4.", "4 (good)", "4 - good, but long"]
    unrated = ["7", "4/10", "4.5", "-4", "3 or 4", "3, maybe 4", "It has 4 errors.", "From 1 (worst) to 5 (best)."]
    scorer, item = find_scorer("rubric:criteria=Is kind"), Item("1", {"text": "Write."})
    grades = {said: await scorer.score(item, "Hi", as_model(ScriptedModel(replies=[said]))) for said in rated + unrated}
    found = {said: "error" in grade or grade["scores"]["score"] for said, grade in grades.items()}
    assert found == dict.fromkeys(rated, 4) | dict.fromkeys(unrated, True)
