"""The harness must be able to fail a test."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from django.contrib.auth.models import User

from tests.harness.http import free_port
from tests.harness.waiting import eventually

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(("ci", "workers", "outcome"), [("", 0, "2 skipped"), ("true", 1, "1 failed, 1 error")])
def test_a_skip_is_a_failure_only_in_ci(tmp_path, ci, workers, outcome):
    (tmp_path / "test_a.py").write_text("from tests.harness.skips import program\ndef test(): program('absent-one')")
    (tmp_path / "test_b.py").write_text("import pytest\npytest.skip('All of it.', allow_module_level=True)")
    options = ["-p", "tests.harness.skips", "-p", "no:django", "-n", str(workers), "-rsf"]
    command = [sys.executable, "-m", "pytest", *options, "--continue-on-collection-errors"]

    env = os.environ | {"CI": ci, "PYTHONPATH": str(ROOT)}
    output = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True).stdout

    assert outcome in output
    assert "absent-one is not installed" in output


def test_the_browser_notices_console_errors_and_other_hosts(deploy, browser):
    page = browser.open_page(deploy(), "/admin/")
    assert browser.faults == []
    elsewhere = f"http://127.0.0.1:{free_port()}/"

    page.evaluate("address => { console.error('Broken.'); location = address }", elsewhere)

    eventually(lambda: page.wait_for_timeout(10) or len(browser.faults) > 1)
    assert browser.faults[0].startswith("Console error: Broken.")
    assert f"Request to another host: {elsewhere}" in browser.faults
    browser.faults.clear()


@pytest.mark.django_db
def test_django_still_works_after_the_browser():
    assert User.objects.count() == 0
