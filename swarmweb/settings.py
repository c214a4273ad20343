from pathlib import Path

import django_stubs_ext
import environ

django_stubs_ext.monkeypatch()
env = environ.Env()

DATA_DIR = Path(env.str("SWARMWEB_DATA_DIR", "/tmp/swarmweb-data"))
ANTHROPIC_API_KEY = env.str("ANTHROPIC_API_KEY", "")
ANTHROPIC_BASE_URL = env.str("ANTHROPIC_BASE_URL", "https://api.anthropic.com")
ENABLE_SWARMS = env.bool("SWARMWEB_ENABLE_SWARMS", None)
WORKSPACE_ROOTS: list[Path] = []
PUBLIC_URL = "http://127.0.0.1:8000"
LEASE_SECONDS = 20.0

SECRET_KEY = "unset"
USE_TZ = True
TIME_ZONE = "UTC"
INSTALLED_APPS = ["django.contrib.auth", "django.contrib.contenttypes", "agents"]
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}}
CHANNEL_LAYERS = {"default": {"BACKEND": "channels.layers.InMemoryChannelLayer"}}
