import json

import pytest

from tests.stub_server import StubServer


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    """An empty working folder with three sums in it, and no model server in the environment."""
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL", "OPENAI_API_BASE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)
    rows = [{"question": f"What is {n} + {7 - n}?", "answer": "7"} for n in range(1, 4)]
    (tmp_path / "sums.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return tmp_path


@pytest.fixture
def server():
    with StubServer(lambda request: f"Sample {request.get('seed')} says so.\nFinal: 7") as server:
        yield server
