import signal
import socket
import stat

import pytest

from tests.harness.http import fetch, free_port
from tests.harness.waiting import eventually


def signs_in(deployment, link):
    cookies = fetch(link).cookies
    return fetch(f"{deployment.url}/admin/", headers={"Cookie": cookies}).status == 200


def test_a_first_run_prints_a_link_that_signs_in_once(deploy):
    deployment = deploy(migrated=False)

    assert signs_in(deployment, deployment.printed_link())
    assert not signs_in(deployment, deployment.printed_link())
    assert fetch(f"{deployment.url}/healthz").status == 200
    assert stat.S_IMODE(deployment.data_dir.stat().st_mode) == 0o700


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["Ctrl-C", "SIGTERM"])
def test_a_stop_signal_ends_every_process_quietly(deploy, shape, number):
    deployment = deploy(shape=shape)
    assert fetch(f"{deployment.url}/static/admin/css/base.css").status == 200
    assert fetch(f"{deployment.url}/static/missing.css").status == 404

    with socket.create_connection(("127.0.0.1", deployment.port)):
        assert set(deployment.stop(number)) == {0}

    assert deployment.server.output.split()[-1] == deployment.printed_link()
    assert deployment.server.output.startswith("Swarmweb is running.")
    assert all(len(worker.output.splitlines()) == 1 for worker in deployment.workers)


def test_ctrl_c_during_a_first_start_leaves_a_folder_that_works(deploy):
    deployment = deploy(start=False, migrated=False)
    server = deployment.spawn("serve", "--port", deployment.port, "--no-browser")
    eventually((deployment.data_dir / "swarmweb.sqlite3-wal").exists)

    assert server.stop(signal.SIGINT) == 0
    assert "Traceback" not in server.output
    assert signs_in(deployment.start(), deployment.printed_link())


def test_a_killed_server_starts_again_and_keeps_its_sign_ins(deploy):
    deployment = deploy()
    cookies = fetch(deployment.printed_link()).cookies

    with socket.create_connection(("127.0.0.1", deployment.port)):
        deployment.kill()
        deployment.start()

    assert fetch(f"{deployment.url}/admin/", headers={"Cookie": cookies}).status == 200


def test_a_second_server_on_the_same_folder_is_refused(deploy):
    deployment = deploy()

    second = deployment.run("serve", "--port", free_port(), "--no-browser")

    assert second.returncode == 1
    [message] = second.stderr.splitlines()
    assert f"already running on the data folder {deployment.data_dir}" in message
    assert deployment.sign_in_url().startswith(f"{deployment.url}/sign-in/")


def test_a_taken_port_is_refused_before_the_data_folder_is_made(deploy):
    deployment = deploy(start=False, migrated=False)

    with socket.create_server(("127.0.0.1", deployment.port)):
        result = deployment.run("serve", "--port", deployment.port, "--no-browser")

    assert result.returncode == 1
    [message] = result.stderr.splitlines()
    assert f"Port {deployment.port} is already in use" in message
    assert not deployment.data_dir.exists()


def test_the_browser_opens_with_a_link_of_its_own(deploy, tmp_path):
    opened, browser = tmp_path / "opened", tmp_path / "browser"
    browser.write_text(f'#!/bin/sh\necho "$1" >> "{opened}"\n')
    browser.chmod(0o755)
    deployment = deploy(env={"BROWSER": browser})
    deployment.stop()

    deployment.server = deployment.spawn("serve", "--port", deployment.port)

    [link] = eventually(lambda: opened.exists() and opened.read_text().split())
    assert signs_in(deployment, link)
    assert signs_in(deployment, deployment.printed_link())


def test_the_users_own_project_does_not_steer_the_server(deploy):
    theirs = {
        "DJANGO_SETTINGS_MODULE": "shop.settings",
        "DATABASE_URL": "unknown://",
        "CELERY_BROKER_URL": "unknown://",
        "CELERY_RESULT_BACKEND": "unknown://",
        "CELERY_CONFIG_MODULE": "shop.celery",
        "CELERY_LOADER": "shop.Loader",
    }
    deployment = deploy(env=theirs, start=False)
    for module in ("agents", "dashboard", "celery"):
        (deployment.folder / f"{module}.py").write_text("raise SystemExit('The wrong module was imported.')")

    deployment.start()

    assert signs_in(deployment, deployment.printed_link())
    broker = deployment.run("manage", "shell", "-v0", "-c", "import celery; print(celery.current_app.conf.broker_url)")
    assert broker.stdout == "memory://\n"
    assert deployment.stop() == [0]
