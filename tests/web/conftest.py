import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class Site(ThreadingHTTPServer):
    """A web server on loopback. `pages` has a function of the handler for each path, and `seen` has the requests."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.pages, self.seen, self.ended = {}, [], threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.rule = f"WebFetch(domain:127.0.0.1:{self.server_port})"

    @property
    def paths(self):
        return [handler.path for handler in self.seen]

    def page(self, path, body=b"", status=200, content_type="text/plain", then=None, **headers):
        """Serves `body`, then calls `then` before it hangs up. Gives the page's URL."""

        def serve(handler):
            handler.send_response(status)
            for name, value in {"content_type": content_type, **headers}.items():
                handler.send_header(name.replace("_", "-"), value)
            handler.end_headers()
            handler.wfile.write(body.encode() if isinstance(body, str) else body)
            if then:
                then(handler)

        self.pages[path] = serve
        return self.url + path

    def redirect(self, path, to):
        return self.page(path, status=302, location=to, set_cookie="session=1")


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append(self)
        with suppress(OSError):
            self.server.pages[self.path](self)

    def log_message(self, *_):
        pass


@contextmanager
def serving(server):
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    with server:
        yield server
        server.ended.set()
        server.shutdown()


@pytest.fixture
def site():
    with serving(Site()) as server:
        yield server


@pytest.fixture
def other_site():
    with serving(Site()) as server:
        yield server
