import csv
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *args):
        self.server.requests.append(self.path)


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves the files put in its `folder` at its `url`, on loopback."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    folder = tmp_path / "served"
    folder.mkdir()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=folder)) as running:
        running.folder, running.url, running.requests = folder, f"http://127.0.0.1:{running.server_port}", []
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield running
        running.shutdown()


@pytest.fixture(scope="session")
def save(tmp_path_factory):
    """Saves rows as CSV, or text or bytes as they are, each in a new folder."""

    def save(content, name="my.csv", encoding="utf-8", **dialect):
        path = tmp_path_factory.mktemp("table") / name
        if isinstance(content, str | bytes):
            path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        else:
            with path.open("w", encoding=encoding, newline="") as stream:
                csv.writer(stream, **dialect).writerows(content)
        return path

    return save
