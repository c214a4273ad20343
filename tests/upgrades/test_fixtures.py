"""The databases are published with the source, and stand for their releases for good."""

import re

import pytest

from tests.harness.scripted import ScriptedServer
from tests.publishing import github
from tests.upgrades import make_fixture
from tests.upgrades.dumps import DUMPS, PASSWORD, TOKEN

# A Claude Code session's made-up folder, and a background process's file as its member names it.
MADE_UP = ("/home/dev/shop", "/tmp/process-")


@pytest.mark.parametrize("dump", sorted(DUMPS.glob("*.sql")), ids=lambda dump: dump.stem)
def test_a_database_holds_no_path_of_its_machine_and_no_credential(dump):
    text = dump.read_text(encoding="utf-8")
    paths = re.findall(r"(?<![\w/])/(?:home|Users|root|tmp|var|private|opt|usr|work)/[\w./-]+", text)
    assert [path for path in paths if not path.startswith(MADE_UP)] == []
    with ScriptedServer(None) as model:
        assert [secret for secret in (TOKEN, PASSWORD, github.TOKEN, model.api_key) if secret in text] == []


def test_the_database_of_a_release_is_never_replaced(tmp_path, monkeypatch):
    (tmp_path / "pyproject.toml").write_text('[project]\nversion = "0.1.0"\n')
    monkeypatch.setattr(make_fixture, "PROJECT", tmp_path)
    with pytest.raises(SystemExit, match=r"0\.1\.0\.sql exists"):
        make_fixture.main()
