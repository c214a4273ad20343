"""The product's settings, cut off from the developer's keys and data. pytest loads this before any conftest."""

import atexit
import os
import shutil
import tempfile

from tests.harness.variables import NO_CLOUD_CREDENTIALS, THE_DEVELOPERS

for _name in [name for name in os.environ if name.startswith((*THE_DEVELOPERS, "OTEL_", "GH_", "GITHUB_"))]:
    del os.environ[_name]
os.environ.update(NO_CLOUD_CREDENTIALS)
os.environ["SWARMWEB_DATA_DIR"] = tempfile.mkdtemp(prefix="swarmweb-tests-")
atexit.register(shutil.rmtree, os.environ["SWARMWEB_DATA_DIR"], ignore_errors=True)
# The developer's own `gh` then knows no login.
os.environ["GH_CONFIG_DIR"] = os.environ["SWARMWEB_DATA_DIR"] + "/gh"
# Each process that a test starts would otherwise compile the whole product again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

from swarmweb.settings import *  # noqa: E402, F403
from swarmweb.settings import DATA_DIR, DATABASES  # noqa: E402

SECRET_KEY = "only for tests"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# Threads cannot share SQLite's in-memory database without locking each other out.
DATABASES["default"]["TEST"] = {"NAME": str(DATA_DIR / "tests.sqlite3")}
