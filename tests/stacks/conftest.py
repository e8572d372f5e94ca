"""Loopback servers that behave as a company's do, and a machine with no settings of its own."""

import base64
import contextlib
import io
import os
import ssl
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import trustme

from tests.bisect.conftest import Index, cache  # noqa: F401


class Server(Index):
    login = None
    outages = 0
    """How many requests are still to be answered with 503."""

    def status_and_body(self, path, authorization):
        if self.outages:
            self.outages -= 1
            return 503, b""
        if self.login and authorization != f"Basic {base64.b64encode(self.login).decode()}":
            return 401, b""
        body = self.answer(path)
        return (200, body) if body else (404, b"")

    def add_to_wheel(self, filename, member, content):
        wheel = io.BytesIO(self.files[filename])
        with zipfile.ZipFile(wheel, "a") as archive:
            archive.writestr(member, content)
        self.files[filename] = wheel.getvalue()
        for files in self.projects.values():
            for file in files:
                file["size"] = len(self.files[file["filename"]])

    def forget_dates(self):
        for files in self.projects.values():
            for file in files:
                del file["upload-time"]


@pytest.fixture
def serve(tmp_path):
    """serve() starts an index. With `tls`, its `authority` is the file that makes it trusted."""

    def start(index=None, tls=False):
        index = index or Server()

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                status, body = index.status_and_body(self.path, self.headers["Authorization"])
                self.send_response(status)
                self.send_header("Content-Type", "application/vnd.pypi.simple.v1+json")
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                if self.command == "GET":
                    self.wfile.write(body)

            do_HEAD = do_GET

            def log_message(self, *_):
                pass

        server = running.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        if tls:
            authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            authority.issue_cert("127.0.0.1").configure_cert(context)
            server.socket = context.wrap_socket(server.socket, server_side=True)
            index.authority = tmp_path / "authority.pem"
            authority.cert_pem.write_to_path(index.authority)
        index.root = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        index.url = f"{index.root}/simple"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        running.callback(server.shutdown)
        return index

    with contextlib.ExitStack() as running:
        yield start


@pytest.fixture
def home(tmp_path, monkeypatch, cache):  # noqa: F811
    """An empty home, with no variable of an installer set."""
    prefixes = ("UV_", "PIP_", "XDG_", "SSL_", "CONDA", "MAMBA", "REQUESTS_", "CURL_", "NETRC")
    for name in [name for name in os.environ if name.startswith(prefixes)]:
        monkeypatch.delenv(name)
    monkeypatch.delenv("PIXELFAULT_CONDA_CHANNEL", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("XDG_CONFIG_DIRS", str(tmp_path / "home" / "system"))
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


@pytest.fixture
def index(serve, home, monkeypatch):
    """The default index."""
    index = serve()
    monkeypatch.setenv("UV_DEFAULT_INDEX", index.url)
    return index
