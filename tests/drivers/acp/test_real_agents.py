"""Runs the scenarios with real agents in a network that has only loopback, so that no agent can reach its makers."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.harness.skips import TOOLS, program


@pytest.mark.timeout(900)
def test_opencode(tmp_path_factory):
    program("opencode", path=TOOLS / "opencode")
    scenarios, folder = Path(__file__).with_name("with_opencode.py"), tmp_path_factory.mktemp("opencode")
    apart = [program("bwrap"), "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent"]

    command = [*apart, sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "--basetemp", folder, scenarios]
    ran = subprocess.run(command, capture_output=True, text=True)

    assert ran.returncode == 0, ran.stdout + ran.stderr
