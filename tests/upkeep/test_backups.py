import json
import stat
import threading
from pathlib import Path

import pytest
from django.core.exceptions import ImproperlyConfigured

from agents.models import Team
from swarmweb import backups
from swarmweb.folder import DataFolder
from tests.harness.http import fetch
from tests.harness.sqlite import query
from tests.harness.waiting import eventually
from tests.pictures.samples import encoded, plain


def names_in(path):
    return sorted(file.name for file in path.iterdir())


def test_a_backup_beside_a_running_server_brings_back_its_teams_and_sign_ins(deploy, workspace):
    deployment = deploy()
    api, cookies = deployment.api, fetch(deployment.printed_link()).cookies
    assert api.post("/teams", {"name": "before", "workspace": str(workspace)}).status == 201

    made = deployment.run("backup")
    assert api.post("/teams", {"name": "after", "workspace": str(workspace)}).status == 201
    backup = Path(made.stdout.strip())
    assert backup.parent == deployment.data_dir / "backups"
    assert "Stop it first" in deployment.run("restore", backup).stderr
    deployment.kill()
    (deployment.data_dir / "secret-key").unlink()
    restored = deployment.run("restore", backup)

    assert restored.returncode == 0 and restored.stdout.endswith("after the backup: before.\n"), restored.stderr
    deployment.start()
    assert [(team["name"], team["status"]) for team in api.get("/teams").body["items"]] == [("before", "paused")]
    assert fetch(f"{deployment.url}/inbox", headers={"Cookie": cookies}).status == 200
    [replaced] = backup.parent.glob("replaced-*")
    assert query(DataFolder(replaced).database, "SELECT name FROM agents_team ORDER BY id") == [("before",), ("after",)]


def test_a_picture_comes_back_from_a_backup(swarm, folder, tmp_path):
    swarm.team(goal="Build this.", pictures=[encoded(plain())])
    backups.make(folder, backup := backups.dated(folder))
    restored = DataFolder(tmp_path / "restored")
    restored.prepare()
    backups.restore(DataFolder(backup), restored, lambda database: None)

    [(named,)] = query(restored.database, "SELECT goal_pictures FROM agents_team")
    assert query(restored.database, "SELECT digest, data FROM agents_picture") == [(*json.loads(named), plain())]


def test_a_backup_made_during_writes_is_of_one_moment(swarm, folder):
    team, enough, seen = swarm.team(), threading.Event(), set()

    def write():
        while not enough.is_set():
            swarm.tell(team, "lead")

    def back_up():
        backups.make(folder, target := backups.dated(folder))
        counts = "SELECT last_seq, (SELECT count(*) FROM agents_event) FROM agents_team"
        [(last_seq, events)] = query(DataFolder(target).database, counts)
        assert last_seq == events
        seen.add(last_seq)
        return len(seen) == 5

    writer = swarm.in_thread(write)
    try:
        eventually(back_up)
    finally:
        enough.set()
        writer.join()


def test_a_backup_holds_the_keys_and_is_private(folder, tmp_path):
    (folder.path / "api-key").write_text("a key")
    (folder.path / "providers").write_text("{}")

    backups.make(folder, target := tmp_path / "new/backup")

    assert names_in(target) == ["api-key", "providers", "secret-key", "swarmweb.sqlite3"]
    assert stat.S_IMODE(target.stat().st_mode) == 0o700


def test_a_backup_overwrites_nothing(folder, workspace):
    (workspace / "notes.txt").write_text("Mine.")

    for target in (workspace, workspace / "notes.txt"):
        with pytest.raises(ImproperlyConfigured, match="already exists"):
            backups.make(folder, target)

    assert names_in(workspace) == ["notes.txt"] and (workspace / "notes.txt").read_text() == "Mine."


@pytest.mark.parametrize(("content", "cause"), [(b"", "There is no database"), (b"Text. " * 99, "not a database")])
def test_a_folder_with_no_sound_database_gives_no_backup(workspace, content, cause):
    folder = DataFolder(workspace)
    folder.database.write_bytes(content)

    with pytest.raises(ImproperlyConfigured, match=cause):
        backups.make(folder, workspace / "backup")

    assert names_in(workspace) == ["swarmweb.sqlite3"]


@pytest.mark.parametrize(("kept", "cause"), [(0, "is not a backup"), (0.5, "Cannot restore")])
def test_a_backup_that_is_empty_or_cut_short_replaces_nothing(swarm, folder, tmp_path, kept, cause):
    swarm.team()
    backup = DataFolder(tmp_path / "backup")
    backups.make(folder, backup.path)
    whole = backup.database.read_bytes()
    backup.database.write_bytes(whole[: int(len(whole) * kept)])
    before = names_in(folder.path)

    with pytest.raises(ImproperlyConfigured, match=cause):
        backups.restore(backup, folder, adjust=print)

    assert names_in(folder.path) == before and Team.objects.exists()


def test_a_damaged_database_is_replaced_and_kept(swarm, folder, workspace):
    swarm.team()
    backups.make(folder, backup := backups.dated(folder))
    damaged = DataFolder(workspace)
    damaged.database.write_text("Not SQLite.")

    replaced = backups.restore(DataFolder(backup), damaged, adjust=lambda _: None)

    assert query(damaged.database, "SELECT name FROM agents_team") == [("shop",)]
    assert DataFolder(replaced).database.read_text() == "Not SQLite."
