"""Programs that a test starts, and the real `swarmweb` command."""

import os
import signal
import subprocess
import sys

import psutil

from tests.harness.variables import NO_CLOUD_CREDENTIALS, THE_DEVELOPERS
from tests.harness.waiting import PATIENCE, eventually

SWARMWEB = [sys.executable, "-m", "swarmweb"]


def environment(variables):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(THE_DEVELOPERS)}
    return inherited | NO_CLOUD_CREDENTIALS | {name: str(value) for name, value in variables.items()}


def swarmweb(*arguments, env, cwd=None, program=SWARMWEB):
    """Run a command to its end. `env` must name a data folder, so that no test can reach a developer's own."""
    assert "SWARMWEB_DATA_DIR" in env
    command = [*program, *map(str, arguments)]
    return subprocess.run(command, env=environment(env), cwd=cwd, capture_output=True, text=True, timeout=PATIENCE)


class Process:
    """A program in the background, with both its outputs in a file."""

    def __init__(self, command, log, **options):
        self.log = log
        with log.open("w") as output:
            self._process = subprocess.Popen(
                [str(word) for word in command], stdin=subprocess.DEVNULL, stdout=output, stderr=output, **options
            )
        self.pid = self._process.pid

    @property
    def output(self):
        return self.log.read_text(errors="replace")

    @property
    def running(self):
        return self._process.poll() is None

    def wait_for(self, text):
        eventually(lambda: text in self.output or not self.running)
        assert text in self.output, f"It ended without saying {text!r}:\n{self.output}"

    def send(self, number):
        self._process.send_signal(number)

    def wait(self):
        """Gives the exit status."""
        try:
            return self._process.wait(PATIENCE)
        finally:
            self._process.kill()

    def stop(self, number=signal.SIGTERM):
        self.send(number)
        return self.wait()

    def kill(self):
        self.stop(signal.SIGKILL)


def is_running(command):
    return any(command in " ".join(one.info["cmdline"] or ()) for one in psutil.process_iter(["cmdline"]))
