import pytest

from agents.core.errors import Forbidden, InvalidArgument
from agents.workspace.files import read_bytes, write_bytes
from agents.workspace.folder import Folder
from tests.workspace.repositories import write


@pytest.mark.parametrize(
    ("given", "resolved"), [(".", "."), ("a/../b.py", "b.py"), ("./a//b", "a/b"), ("../plain/a", "a"), ("~/a", "~/a")]
)
def test_paths_are_resolved_relative_to_the_root(plain, given, resolved):
    assert plain.resolve(given) == resolved


def test_absolute_paths_and_links_that_stay_inside_are_fine(plain):
    (plain.root / "alias").symlink_to("src")
    assert plain.resolve(str(plain.root / "alias" / "a.py")) == "src/a.py"


@pytest.mark.parametrize("given", ["..", "../plain-two/a", "/etc/hosts", "out/a", "a/../../b", "dangling"])
def test_paths_that_lead_outside_are_forbidden(plain, tmp_path, given):
    (plain.root / "out").symlink_to(tmp_path)
    (plain.root / "dangling").symlink_to(tmp_path / "new")
    with pytest.raises(Forbidden, match="outside"):
        plain.resolve(given)


@pytest.mark.parametrize("given", ["data", "data/db.sqlite3", "DATA/db.sqlite3"])
def test_a_data_folder_inside_the_root_is_forbidden(tmp_path, data_dir, given):
    folder = Folder(tmp_path, data_dir)
    assert folder.resolve("database.py") == "database.py"
    with pytest.raises(Forbidden, match="data folder"):
        folder.resolve(given)


def test_an_impossible_name_is_refused(plain):
    with pytest.raises(InvalidArgument):
        plain.resolve("a\0b")


def test_a_folder_swapped_for_a_link_after_resolving_is_not_followed(plain, tmp_path):
    write(tmp_path, {"elsewhere/a": "private"})
    path = plain.resolve("src/a")
    (plain.root / "src").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(InvalidArgument):
        read_bytes(plain.root, path)
    with pytest.raises(InvalidArgument):
        write_bytes(plain.root, path, b"overwritten")
    assert (tmp_path / "elsewhere/a").read_text() == "private"
