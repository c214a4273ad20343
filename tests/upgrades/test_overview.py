"""The release stored neither outcomes nor sizes. One job for each team fills in its row, and logs nothing."""

import json
import sys
from pathlib import Path

from tests.harness.processes import swarmweb

PROGRAM = [sys.executable, Path(__file__).with_name("overview_program.py")]


def test_teams_that_the_release_stored_are_in_their_groups(released, tmp_path):
    for version, code in (("released", released), ("present", Path(__file__).parents[2])):
        env = {"SWARMWEB_DATA_DIR": tmp_path / "data", "PYTHONPATH": code}
        result = swarmweb(version, env=env, cwd=tmp_path, program=PROGRAM)
        assert result.returncode == 0, result.stderr

    assert json.loads(result.stdout) == {
        "rows": {
            "asking": ["needs-you", "Waiting", 0],
            "died": ["needs-you", "Incomplete", 0],
            "unmerged": ["to-review", "Not verified", 2],
            "merged": ["merged", "Merged", 2],
            "stopped": ["other", "Incomplete", 0],
        },
        "dated by their work": True,
        "new events": 0,
        "still due": 0,
    }
