import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.harness.http import fetch
from tests.harness.waiting import eventually

ROOT = Path(__file__).parents[2]
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A built wheel, installed by itself. Its dependencies are those of this environment."""
    wheels, target = tmp_path_factory.mktemp("wheels"), tmp_path_factory.mktemp("installed")
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", wheels, ROOT], check=True)
    subprocess.run([*PIP, "install", "--no-index", "--no-deps", "--target", target, *wheels.iterdir()], check=True)
    return target


def files_in(folder):
    files = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {file for file in files if not any(part.startswith((".", "__pycache__")) for part in file.parts)}


@pytest.mark.parametrize("folder", ["agents", "dashboard", "swarmweb/static", "swarmweb/templates"])
def test_the_wheel_holds_every_file_of(folder, installed):
    assert files_in(installed / folder) == files_in(ROOT / Path(folder).name) != set()


def test_the_demo_runs_from_the_wheel_with_its_own_templates_and_static_files(installed, deploy):
    program = [installed / "bin/swarmweb"]
    deployment = deploy(env={"PYTHONPATH": installed}, migrated=False, command="demo", program=program)
    [team_page] = parse_qs(urlsplit(deployment.printed_link()).query)["next"]

    signed_in = fetch(deployment.printed_link())
    page = fetch(deployment.url + team_page, headers={"Cookie": signed_in.cookies})

    assert (signed_in.headers["Location"], page.status) == (team_page, 200)
    linked = re.findall(r'(?:href|src)="(/static/[^"#]+)', page.text)
    assert {fetch(deployment.url + path).status for path in linked} == {200}
    folders = deployment.run("manage", "diffsettings").stdout
    assert str(installed / "swarmweb/templates") in folders
    assert str(ROOT) not in folders
    deployment.api.token = deployment.run("token").stdout.strip()
    assert eventually(lambda: deployment.api.get("/permissions?status=pending").body["count"])
    assert deployment.stop() == [0]
