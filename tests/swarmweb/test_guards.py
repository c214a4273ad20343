import pytest
from asgiref.sync import async_to_sync
from channels.generic.websocket import AsyncWebsocketConsumer
from channels.testing import WebsocketCommunicator

from agents.actions import accounts
from swarmweb.asgi import application
from swarmweb.guards import OwnPagesOnly


@async_to_sync
async def connects(application, path="/", **headers):
    sent = [(name.encode(), value.encode()) for name, value in headers.items() if value]
    socket = WebsocketCommunicator(application, path, sent)
    connected, _ = await socket.connect(timeout=60)
    await socket.disconnect(timeout=60)
    return connected


@pytest.mark.usefixtures("transactional_db")
@pytest.mark.parametrize(
    ("host", "origin", "allowed"),
    [
        ("127.0.0.1:8000", "http://127.0.0.1:8000", True),
        ("localhost:9000", "http://localhost:9000", True),
        ("127.0.0.1:8000", "https://swarm.example.com", True),
        ("127.0.0.1:8000", "http://127.0.0.1:3000", False),
        ("localhost:8000", "http://localhost", False),
        ("swarm.example.com", "http://swarm.example.com", False),
        ("swarm.example.com", "https://swarm.example.com:8443", False),
        ("other.example.com:8000", "http://other.example.com:8000", False),
        ("127.0.0.1:8000", "null", False),
        ("127.0.0.1:8000", None, False),
    ],
)
def test_only_our_own_pages_may_open_a_socket(settings, host, origin, allowed):
    settings.CSRF_TRUSTED_ORIGINS = ["https://swarm.example.com"]
    settings.ALLOWED_HOSTS = ["127.0.0.1", "localhost", "swarm.example.com"]

    assert connects(OwnPagesOnly(AsyncWebsocketConsumer.as_asgi()), host=host, origin=origin) is allowed


@pytest.mark.usefixtures("transactional_db")
def test_a_socket_at_an_unknown_path_is_refused(settings):
    assert not connects(application, "/nowhere", origin=settings.PUBLIC_URL)


def test_an_unknown_host_is_told_which_variable_to_set(client):
    response = client.get("/healthz", headers={"Host": "swarm.example.com"})

    assert response.status_code == 400
    assert "SWARMWEB_PUBLIC_URL" in response.text


def test_a_body_past_the_limit_is_refused(client):
    response = client.post("/api/v1/teams", b" " * (10 * 2**20 + 1), content_type="application/json")

    assert response.status_code == 413
    assert "10 MB" in response.json()["message"]


def test_pages_may_load_nothing_inline_or_from_elsewhere(admin_client):
    policy = admin_client.get("/admin/").headers["Content-Security-Policy"]

    sources = {name: set(values) for name, *values in map(str.split, policy.split(";"))}
    assert sources.pop("img-src") == {"'self'", "data:"}
    assert sources["default-src"] == {"'self'"}
    assert set().union(*sources.values()) == {"'self'", "'none'"}


def test_the_admin_site_is_found_without_its_last_slash(admin_client):
    assert admin_client.get("/admin", follow=True).redirect_chain == [("/admin/", 301)]


@pytest.mark.django_db
def test_a_page_asks_for_sign_in_and_remembers_where_to_return(client):
    assert client.get("/inbox").headers["Location"] == "/sign-in?next=/inbox"


def test_wrong_passwords_lock_the_name_but_not_its_sign_in_links(client, admin_user):
    def sign_in(password):
        return client.post("/sign-in", {"username": admin_user.username, "password": password})

    for _ in range(5):
        sign_in("a guess")
    assert sign_in("password").status_code == 429

    response = client.get(accounts.sign_in_path(admin_user))

    assert response.cookies["swarmweb_session"]["max-age"] == 30 * 24 * 3600
    assert all(name.startswith("swarmweb_") for name in client.cookies)
    assert client.get("/admin/").status_code == 200
