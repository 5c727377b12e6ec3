"""Downloads from a loopback server that fails as each test tells it to. Waits are recorded, and not slept."""

import gzip
import hashlib
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest

from harness.data.definition import File
from harness.data.downloads import locate
from harness.data.loading import load_task
from harness.errors import HarnessError

CHUNK = 1 << 16
CONTENT = hashlib.shake_128().hexdigest(5 * CHUNK).encode()
A_MINUTE = [2, 4, 8, 16, 32]


class Flaky(BaseHTTPRequestHandler):
    """Takes one fault for each request: a status with its Retry-After, a number of bytes to stop after, or silence."""

    def do_GET(self):
        server = self.server
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        server.requests.append(start)
        fault = server.faults.pop(0) if server.faults else None
        if fault == "silent":
            self.rfile.read()  # until the client hangs up
            return
        body, status, headers = server.content, 200, {}
        if server.compresses and "gzip" in self.headers["Accept-Encoding"]:
            body, headers = gzip.compress(body), {"Content-Encoding": "gzip"}
        if isinstance(fault, tuple):
            body, status, headers = b"", fault[0], {"Retry-After": fault[1]} if fault[1] else {}
        elif start and server.ranges:
            body, status = body[start:], 206 if start < len(body) else 416
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[:fault] if isinstance(fault, int) else body)

    def log_message(self, *args):
        pass


@pytest.fixture
def flaky(server, monkeypatch):
    server.RequestHandlerClass = Flaky
    server.content, server.faults, server.waits, server.ranges, server.compresses = CONTENT, [], [], True, False
    monkeypatch.setattr("time.sleep", server.waits.append)
    return server


def download(server, *faults):
    server.faults += faults
    file = File(path="my.bin", url=f"{server.url}/my.bin", sha256=hashlib.sha256(CONTENT).hexdigest())
    return locate(file, Path(), "mine").read_bytes()


def test_a_busy_server_is_asked_again_after_ever_longer_waits(flaky):
    assert download(flaky, (500, None), (502, None), (503, "soon"), (429, None)) == CONTENT
    assert flaky.waits == [2, 4, 8]


def test_retry_after_is_honoured(flaky, capsys):
    assert download(flaky, (429, 45), (503, 120)) == CONTENT
    assert flaky.waits == [45, 120]
    assert "HTTP 429. Trying again in 45 s." in capsys.readouterr().err


@pytest.mark.parametrize(
    ("fault", "message", "waits"),
    [((503, None), "HTTP 503", A_MINUTE), ((404, None), "HTTP 404", []), ((429, 3600), "wait of 60 minutes", [])],
)
def test_a_download_that_is_given_up_says_what_to_do_and_is_not_cached(flaky, fault, message, waits):
    with pytest.raises(HarnessError, match=f"{message}.*harness fetch mine --from PATH"):
        download(flaky, *[fault] * 20)
    assert flaky.waits == waits
    flaky.faults.clear()
    assert download(flaky) == CONTENT


def test_a_refused_connection_is_tried_for_a_minute(flaky):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        flaky.url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(HarnessError, match="ConnectionError"):
            download(flaky)
    assert flaky.waits == A_MINUTE


def test_without_a_network_the_wait_is_short(flaky, monkeypatch):
    def unresolved(*args):
        raise socket.gaierror(socket.EAI_AGAIN, "Temporary failure in name resolution")

    monkeypatch.setattr("socket.getaddrinfo", unresolved)
    with pytest.raises(HarnessError, match=r"ConnectionError.*Check the network"):
        download(flaky)
    assert flaky.waits == [2, 4]


def test_a_silent_server_gets_one_more_try(flaky, monkeypatch):
    monkeypatch.setattr("harness.data.transfer.TIMEOUT", (10, 0.05))
    with pytest.raises(HarnessError, match="ReadTimeout"):
        download(flaky, *["silent"] * 20)
    assert len(flaky.requests) <= 2


def test_a_download_resumes_for_as_long_as_it_gets_on(flaky):
    assert download(flaky, *[CHUNK] * 9) == CONTENT
    assert (flaky.requests, flaky.waits) == ([n * CHUNK for n in range(10)], [])


def test_a_compressed_download_resumes_without_compression(flaky):
    flaky.compresses = True
    assert download(flaky, 3 * CHUNK) == CONTENT
    assert flaky.requests[1] > 3 * CHUNK


def test_a_later_command_resumes_what_an_earlier_one_left(flaky):
    with pytest.raises(HarnessError, match="HTTP 403"):
        download(flaky, 2 * CHUNK, (403, None))
    assert download(flaky) == CONTENT
    assert flaky.requests == [0, 2 * CHUNK, 2 * CHUNK]


def test_a_server_that_ignores_ranges_sends_the_file_anew_and_is_not_asked_for_ever(flaky):
    flaky.ranges = False
    with pytest.raises(HarnessError, match="Could not download"):
        download(flaky, *[CHUNK] * 20)
    assert flaky.waits == A_MINUTE
    flaky.faults.clear()
    assert download(flaky) == CONTENT


def test_a_wrong_file_is_thrown_away_whole(flaky, own_cache):
    flaky.content = CONTENT[::-1]
    with pytest.raises(HarnessError, match=r"wrong checksum.*harness fetch mine --from PATH"):
        download(flaky)
    assert not list(own_cache.rglob("*my.bin*"))


def test_a_download_that_stopped_after_its_last_byte_is_finished(flaky, own_cache):
    download(flaky)
    (path,) = own_cache.rglob("my.bin")
    path.rename(path.with_name("my.bin.unfinished"))
    assert download(flaky) == CONTENT
    assert flaky.requests == [0, len(CONTENT)]


def test_runs_side_by_side_download_a_file_once(flaky):
    together = threading.Barrier(3)

    def run(_):
        together.wait()
        return download(flaky)

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(run, range(3))) == [CONTENT] * 3
    assert flaky.requests == [0]


def test_a_full_disk_says_so(flaky, monkeypatch):
    def fill(*args):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("harness.data.transfer._receive", fill)
    with pytest.raises(HarnessError, match=r"No space left on device\. Free some space"):
        download(flaky)


@pytest.mark.parametrize(("status", "waits"), [(404, []), (503, [1, *A_MINUTE])])
def test_the_hub_is_asked_again_only_while_it_is_busy(flaky, monkeypatch, status, waits):
    monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", flaky.url)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    flaky.faults += [(status, None)] * 20
    with pytest.raises(HarnessError, match=f"Could not load Yelp/yelp_review_full.*{status}.*network"):
        load_task("yelp5")
    assert flaky.waits == waits
