import stat
from concurrent.futures import ThreadPoolExecutor

from swarmweb.folder import DataFolder


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_everyone_who_prepares_a_folder_at_once_gets_the_same_key(tmp_path):
    def key(_):
        folder = DataFolder(tmp_path / "data")
        folder.prepare()
        return folder.secret_key()

    with ThreadPoolExecutor(8) as pool:
        [only] = set(pool.map(key, range(8)))

    assert len(only) >= 50


def test_an_empty_folder_is_closed_to_other_users(tmp_path):
    tmp_path.chmod(0o755)

    DataFolder(tmp_path).prepare()

    assert mode(tmp_path) == 0o700


def test_a_folder_with_other_things_keeps_its_mode_and_the_secrets_are_still_private(tmp_path):
    tmp_path.chmod(0o755)
    (tmp_path / "notes.txt").touch()
    folder = DataFolder(tmp_path)

    folder.prepare()

    assert [mode(path) for path in (tmp_path, tmp_path / "secret-key", folder.database)] == [0o755, 0o600, 0o600]
