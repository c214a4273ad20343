"""One set of settings for both shapes. Importing it writes nothing: `startup.load_django` prepares the data folder."""

import warnings
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import django_stubs_ext
from csp.constants import NONE, SELF
from django.http.request import split_domain_port

from agents.core.providers import ANTHROPIC_URL, PROVIDER_PREFIXES
from swarmweb import environment, redis_url
from swarmweb.folder import DataFolder

django_stubs_ext.monkeypatch()

# Agents

DATA_DIR = environment.data_dir()
ANTHROPIC_API_KEY = environment.text("ANTHROPIC_API_KEY")
ANTHROPIC_WORKSPACE_ID = environment.text("ANTHROPIC_WORKSPACE_ID")
ANTHROPIC_BASE_URL = environment.url("ANTHROPIC_BASE_URL", "https", "http") or ANTHROPIC_URL
PROVIDER_VARIABLES = environment.starting_with(*PROVIDER_PREFIXES)
ENABLE_SWARMS = environment.flag("SWARMWEB_ENABLE_SWARMS")
SANDBOX = environment.flag("SWARMWEB_SANDBOX") is not False
WORKSPACE_ROOTS = environment.folders("SWARMWEB_WORKSPACE_ROOTS")
RECEIVERS = environment.python_files("SWARMWEB_RECEIVERS")
LEASE_SECONDS = environment.seconds("SWARMWEB_LEASE_SECONDS", 20)
AGENT_IDLE_SECONDS = environment.seconds("SWARMWEB_AGENT_IDLE_SECONDS", 300)

# Storage and messaging

_folder = DataFolder(DATA_DIR)
_database: dict[str, Any]
if _postgresql := environment.postgresql("SWARMWEB_DATABASE_URL"):
    _database = _postgresql | {"ENGINE": "swarmweb.postgresql"}
    _database["OPTIONS"] = {"connect_timeout": 10, **_database.get("OPTIONS", {})}
    _database["OPTIONS"]["pool"] = {"min_size": 2, "max_size": 10}
else:
    _database = {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": _folder.database,
        "OPTIONS": {
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
            "transaction_mode": "IMMEDIATE",
            "timeout": 60,
        },
    }
DATABASES = {"default": _database}

REDIS = redis_url.read("SWARMWEB_REDIS_URL")
REDIS_URL = REDIS.given
_channel_layer: dict[str, Any] = {"BACKEND": "channels.layers.InMemoryChannelLayer"}
if REDIS_URL:
    # The list-based layer drops idle sockets. Publishing ignores Redis's database number, so the prefix carries it.
    _channel_layer = {
        "BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer",
        "CONFIG": {"hosts": [REDIS_URL], "prefix": f"swarmweb.{REDIS.database}"},
    }
CHANNEL_LAYERS = {"default": _channel_layer}

# Addresses

_bound_url = environment.origin("SWARMWEB_BOUND_URL")  # Set by `serve`, once it has its port.
PUBLIC_URL = environment.origin("SWARMWEB_PUBLIC_URL") or _bound_url or _folder.last_url() or "http://127.0.0.1:8000"
_named_hosts = {split_domain_port(urlsplit(url).netloc)[0] for url in (PUBLIC_URL, _bound_url) if url}
ALLOWED_HOSTS = sorted({"localhost", "127.0.0.1", "[::1]", *_named_hosts})
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
if PUBLIC_URL.startswith("https://"):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_HSTS_SECONDS = int(timedelta(days=7).total_seconds())

# The application

INSTALLED_APPS = [
    "swarmweb",
    "dashboard",
    "agents",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "channels",
    "csp",
    "django_htmx",
    "ninja",
    "template_partials",
]
MIDDLEWARE = [
    "csp.middleware.CSPMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "swarmweb.guards.known_hosts_only",
    "swarmweb.guards.bounded_bodies_only",
    "swarmweb.guards.storable_addresses",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "swarmweb.urls"
ASGI_APPLICATION = "swarmweb.asgi.application"
DATA_UPLOAD_MAX_MEMORY_SIZE = 64 * 2**20  # Most addresses take less: see dashboard/bodies.py.
TIME_ZONE = "UTC"
USE_I18N = False

# Templates and static files are inside the package in a wheel, and beside it in a clone.

_package = Path(__file__).resolve().parent
_assets = _package if (_package / "templates").is_dir() else _package.parent
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_assets / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "dashboard.context.shell",
            ],
        },
    },
]
STATIC_URL = "/static/"
STATICFILES_DIRS = [_assets / "static"]
WHITENOISE_USE_FINDERS = True
# Django says this of every file that WhiteNoise serves under ASGI. They are small, so reading one whole is fine.
warnings.filterwarnings("ignore", "StreamingHttpResponse must consume synchronous iterators")

# Sign-in

SECRET_KEY = environment.text("SWARMWEB_SECRET_KEY") or _folder.secret_key()
LOGIN_URL = "sign-in"
LOGIN_REDIRECT_URL = "home"
LOGOUT_REDIRECT_URL = LOGIN_URL
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
SESSION_COOKIE_AGE = int(timedelta(days=30).total_seconds())

# Cookies ignore ports, so Django's usual names would clash with a project that the user runs on the same host.
SESSION_COOKIE_NAME = "swarmweb_session"
CSRF_COOKIE_NAME = "swarmweb_csrf"
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"

# Behind a tunnel everyone has one address, so guesses are counted by name. Sign-in links are not throttled.
AXES_LOCKOUT_PARAMETERS = ["username"]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_RESET_ON_SUCCESS = True
AXES_DISABLE_ACCESS_LOG = True
AXES_LOCKOUT_CALLABLE = "dashboard.views.sign_in.locked_out"

SILENCED_SYSTEM_CHECKS = [
    "axes.W006",  # See AXES_LOCKOUT_PARAMETERS.
    "security.W008",  # The proxy redirects to HTTPS. Hooks and health checks reach us over plain HTTP on loopback.
    "security.W005",  # HSTS for subdomains, and
    "security.W021",  # its preloading, bind a whole domain, so they are for its owner to choose.
]

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [SELF],
        "img-src": [SELF, "data:"],
        "object-src": [NONE],
        "base-uri": [NONE],
        "form-action": [SELF],
        "frame-ancestors": [NONE],
    },
}

# Our own warnings and everyone's errors go to standard error.

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"line": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "line"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {name: {"level": "ERROR"} for name in ("axes", "celery", "daphne", "django", "kombu", "psycopg")},
}
