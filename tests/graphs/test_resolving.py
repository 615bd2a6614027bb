import json
import shutil
import sys
from pathlib import Path

import pytest

from debategraph.cli.main import main
from debategraph.errors import CallError, TopologyError
from debategraph.graphs.method import Method, builtin_names, resolve_method
from debategraph.graphs.spec import Spec
from debategraph.graphs.team import Cast, Team
from debategraph.models.model import Model, as_backend
from debategraph.runs.api import resume, run
from debategraph.runs.export import export
from debategraph.testing import ScriptedModel

RELAY = Path(__file__).parent / "old_builders" / "relay.py"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    yield tmp_path
    sys.modules.pop("mine", None)


def from_file(text, keys=""):
    Path("mine.yaml").write_text(text)
    return resolve_method(f"mine.yaml{keys}")


def calls_made(method):
    graph = method.build(Team([ScriptedModel(replies=["I cannot say what that is."])])).compile()
    return graph.invoke({"question": {"text": "Sum?", "kind": "number"}})["verdict"]["calls"]


@pytest.mark.parametrize("text", [f"{name}{keys}" for name in builtin_names() for keys in ("", ":faithful=true")])
def test_a_shown_spec_and_a_restored_fingerprint_are_the_same_method(text, capsys):
    fingerprint = json.loads(json.dumps(resolve_method(text).fingerprint()))
    assert main(["spec", "show", text]) == 0
    assert from_file(capsys.readouterr().out).fingerprint() == fingerprint
    assert Method.restore(text, fingerprint).fingerprint() == fingerprint


def test_a_file_extends_another_and_keys_come_last():
    Path("base.yaml").write_text("extends: llm_debate:faithful=true\nrounds: 3\ninteraction: {topology: ring}")
    spec = from_file("extends: base.yaml\nseats: [{name: ada}, {temperature: 0}]", ":rounds=4").spec
    assert (spec.name, spec.agents, spec.rounds, spec.resolution) == ("mine", 2, 4, "judge")
    assert spec.interaction.topology == "ring"


def test_a_key_may_hold_a_list():
    spec = resolve_method("sparse:topology=edges,edges=[[1,2],[2,3]],rounds=2").spec
    assert (spec.interaction.edges, spec.rounds) == (((1, 2), (2, 3)), 2)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("llm_debat", "Did you mean 'llm_debate'"),
        ("llm_debat:rounds=2", "Did you mean 'llm_debate'"),
        ("llm_debate:round=3", "Did you mean 'rounds'"),
        ("llm_debate:rounds", "key=value"),
        ("llm_debate:rounds=2,rounds=3", "twice"),
        ("llm_debate:rounds=0", "interaction.rounds cannot be 0"),
        ("llm_debate:rounds=true", "should be a number"),
        ("llm_debate:topology=rign", "Did you mean 'ring'"),
        ("div_mad:format=embeddings", "does not read format"),
        ("llm_debate:protocol=asynchronous", "retraction needs a barrier"),
        ("llm_debate:samples=3", "set agents"),
        ("llm_debate:agents=500", "too many"),
        ("llm_debate:agents=60,rounds=50", "3,001 calls"),
        ("llm_debate:tools=os:sep", "cannot be used as a tool"),
        ("self_consistency:samples=1e9", "participants.agents"),
        ("down:threshold=NaN", "finite"),
        ("div_mad:topology=ring", "does not read topology"),
        ("tournament:exchanges=-1", "options.exchanges"),
        ("gone.yaml", "cannot be read"),
        pytest.param(f"cot:options{'.a' * 2000}=1", "nested over the limit", id="deep key"),
        pytest.param(f"cot:options.a={'[' * 900}{']' * 900}", "nested over the limit", id="deep value"),
        ("no_such_module:build", "cannot be imported"),
        ("", "no method"),
    ],
)
def test_a_wrong_method_is_refused_with_the_reason(text, reason):
    with pytest.raises(TopologyError, match=reason):
        resolve_method(text)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("interaction: {topolgy: ring}", "interaction.topolgy is not a key. Did you mean 'topology'"),
        ("seats: [{}, {persna: x}]", r"participants.seats\[1\].persna is not a key. Did you mean 'persona'"),
        ("gate: {treshold: 1}", "agreement.gate.treshold is not a key. Did you mean 'threshold'"),
        ("roles: {judge: {modle: x}}", "roles.judge.modle is not a key. Did you mean 'model'"),
        ("roles: {juge: {}}", "Did you mean 'judge'"),
        ("agreement: {rounds: 3}", "belongs at interaction.rounds"),
        ("extend: cot", "Did you mean 'extends'"),
        ("extends: mine.yaml", "extends itself"),
        ("rounds: 2\nrounds: 3", "comes twice"),
        ("rounds: [", "not valid YAML"),
        ("- cot", "holds no spec"),
        ("participants: 3", "participants cannot be 3"),
        ("participants: {agents: 2}\nseats: [{name: vote}]", "another node's"),
        ("seats: [{name: a}, {name: a}]", "another node's"),
        ("prompts: {openning: x}", "Did you mean 'opening'"),
        ("prompts: {opening: '{{ qestion }}'}", "Did you mean 'question'"),
        ("prompts: {opening: '{question}'}", "Write {{ question }}"),
        ("prompts: {opening: 'Hello'}", "never shows the question"),
        ("prompts: {judge: '{% if %}'}", "line 1"),
        ("prompts: {judge: '{% for r in replies %}{{ r.txt }}{% endfor %}'}", "Did you mean 'text'"),
        ("prompts: {judge: '{{ question.__class__ }}'}", "which no value has"),
        ("prompts: {judge: '{{ question.upper() }}'}", "calls or imports"),
        ("prompts: {update: '{{ peers.text }}'}", "could not be filled in"),
        ("prompts: {update: '{{ peers[0].text }}'}", "could not be filled in"),
    ],
)
def test_a_wrong_file_is_refused_with_the_place_and_a_suggestion(text, reason):
    with pytest.raises(TopologyError, match=reason):
        from_file(text)


@pytest.mark.parametrize(
    "text",
    [
        "mine.yaml",
        "mine:relay",
        "cot:model=other",
        "cot:tools=mine",
        "cot:builder=dmad",
        "cot:max_tokens=99999",
        "cot:memory=long_term",
        "cot:participants.defaults.model=other",
        "dmad:execute=true",
        "dmad:options.execute=true",
        Spec(),
    ],
)
def test_untrusted_text_reaches_no_file_module_model_tool_or_code(text):
    Path("mine.yaml").write_text("extends: cot")
    shutil.copy(RELAY, "mine.py")
    with pytest.raises(TopologyError):
        resolve_method(text, trusted=False)
    assert "mine" not in sys.modules
    assert resolve_method("down:agents=4,threshold=0.5", trusted=False).spec.agents == 4


def test_seats_take_the_team_in_order_and_roles_take_the_first():
    a, b, c = (Model(as_backend(ScriptedModel(model_name=name)), max_tokens=4096) for name in "abc")
    spec = Spec.of(agents=4, token_cap=2048, seats=[{}, {}, {}, {"model": "c", "temperature": 0}])
    cast = Cast(spec, Team([a, b], named={"c": c}.get))
    assert [agent.model.label for agent in (*cast.debaters(), cast.role("judge"))] == list("abaca")
    assert (cast.debaters()[3].model.temperature, cast.debaters()[0].model.max_tokens) == (0, 2048)
    assert (cast.team.label, resolve_method(spec).model_names()) == ("a+b", ["c"])


@pytest.mark.parametrize("builder", ["mine:relay", "mine.py:relay"])
def test_a_builders_last_key_may_name_a_file(folder, builder):
    shutil.copy(RELAY, "mine.py")
    (folder / "flag.json").write_text('{"type": "object", "properties": {"spam": {"type": "boolean"}}}')
    assert resolve_method(f"{builder}:agents=2,schema=flag.json").schema.json["properties"].keys() == {"spam"}


def test_a_users_builder_takes_keys_and_is_restored_from_another_folder(folder, monkeypatch):
    shutil.copy(RELAY, "mine.py")
    method = resolve_method("mine:relay:agents=2,rounds=4")
    assert (calls_made(method), method.calls({"text": "?"})) == (8, None)
    assert calls_made(resolve_method("mine.py:relay:threshold=0.5,confidence=stated")) == 10
    with pytest.raises(TopologyError, match="Did you mean 'rounds'"):
        resolve_method("mine:relay:round=4")

    recorded = method.fingerprint()
    monkeypatch.chdir(folder.parent)
    sys.path.remove(str(folder))
    del sys.modules["mine"]
    assert Method.restore(method.label, recorded).fingerprint() == recorded
    (folder / "mine.py").write_text(RELAY.read_text().replace("colleague", "rival"))
    assert Method.restore(method.label, recorded).fingerprint()["source"] != recorded["source"]


def test_an_installed_package_adds_a_method(folder):
    shutil.copy(RELAY, "mine.py")
    (info := folder / "mine-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[debategraph.methods]\nrelay = mine:relay\n")
    sys.path.append(str(folder))
    assert calls_made(resolve_method("relay:rounds=2", trusted=False)) == 6


def test_diff_shows_only_what_differs(capsys):
    assert main(["spec", "diff", "llm_debate", "llm_debate:topology=ring,resolution=judge"]) == 0
    assert capsys.readouterr().out == "interaction.topology: full -> ring\nagreement.resolution: vote -> judge\n"


def test_the_schema_describes_a_file(capsys):
    assert main(["spec", "schema"]) == 0
    schema = json.loads(capsys.readouterr().out)
    assert {"participants", "extends", "rounds"} <= schema["properties"].keys()
    assert schema["$defs"]["Seat"]["properties"]["persona"]["description"] == "Its system message."


@pytest.mark.parametrize("name", builtin_names())
def test_every_method_is_drawn_and_has_a_checklist(name, capsys):
    assert main(["graph", name]) == main(["spec", "checklist", name]) == 0
    printed = capsys.readouterr().out
    assert "__start__ --> open" in printed and f"| Resolution | {resolve_method(name).spec.resolution} |" in printed


def test_the_gate_is_drawn_as_a_conditional_edge(capsys):
    main(["graph", "down"])
    assert {"gate -.-> skip", "gate -.-> debate"} <= set(map(str.strip, capsys.readouterr().out.splitlines()))


def test_a_users_topology_is_run_resumed_graded_and_costed(capsys):
    shutil.copy(RELAY, "mine.py")
    Path("sums.jsonl").write_text('{"question": "What is 6 * 7?", "answer": "42"}\n')
    broken = ScriptedModel(respond=lambda prompt: CallError("gone") if "colleague" in prompt else "I cannot say.")
    run("out", datasets=["sums.jsonl"], methods=["mine:relay"], models=[broken])
    assert [row["status"] for row in export("out")] == ["failed"]

    mended = ScriptedModel(replies=["Final: 42"])
    resume("out", models=[mended])
    assert [(row["correct"], row["calls"]) for row in export("out")] == [(True, 6)]
    assert len(mended.prompts) == 3

    assert main(["spec", "checklist", "out"]) == 0
    printed = capsys.readouterr().out
    assert "| Cost | 6.0 calls," in printed and "| Failed items | 0 of 1, and 0 pending |" in printed


def test_a_run_remembers_its_earlier_questions():
    Path("sums.jsonl").write_text("".join(f'{{"question": "Sum {name}?", "answer": "1"}}\n' for name in "abc"))
    model = ScriptedModel(replies=["Final: 42"])
    run("out", datasets=["sums.jsonl"], methods=["cot:memory=long_term"], models=[model])
    assert [prompt.count("=> 42") for prompt in model.prompts] == [0, 1, 2]


def test_a_builders_own_stages_are_not_a_cascades():
    for trusted in (True, False):
        spec = resolve_method("group_debate:stages=3", trusted=trusted).spec
        assert (spec.options["stages"], spec.stages) == (3, ())
