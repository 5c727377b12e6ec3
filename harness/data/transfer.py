"""An HTTP download that retries, and that resumes where it broke off."""

from http import HTTPStatus
from pathlib import Path
from typing import BinaryIO

import requests
from urllib3 import Retry
from urllib3.exceptions import InvalidHeader, MaxRetryError, NameResolutionError, ReadTimeoutError

from harness.errors import HarnessError
from harness.progress import bar, note

TIMEOUT = (10, 60)  # seconds to connect, and seconds of silence from a server
LONGEST_RETRY_AFTER = 300  # seconds
# The waits are 0, 2, 4, 8, 16 and 32 seconds. A silent server has had its minute already, so it gets one more try
# (`read`). A host's name that does not resolve mostly means that there is no network, so it gets three (`connect`).
RETRY = Retry(total=6, read=1, connect=3, backoff_factor=1, status_forcelist=(408, 429, 500, 502, 503, 504))


def _receive(url: str, sink: BinaryIO, name: str) -> None:
    """One request for the bytes that `sink` lacks."""
    # A range counts the bytes as they are sent, so they must not be compressed.
    rest = {"Range": f"bytes={sink.tell()}-", "Accept-Encoding": "identity"} if sink.tell() else {}
    with requests.get(url, headers=rest, stream=True, timeout=TIMEOUT) as response:
        if response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:  # nothing is lacking
            return
        response.raise_for_status()
        if response.status_code != HTTPStatus.PARTIAL_CONTENT:  # the server sends the whole file again
            sink.seek(0)
            sink.truncate()
        with bar(name, response.raw.length_remaining or 0) as advance:
            for chunk in response.iter_content(1 << 16):
                advance(sink.write(chunk))


def _wait(retry: Retry, error: requests.RequestException) -> Retry:
    """Sleep until the next try, and return the tries that are left. Raises if another try is of no use."""
    answer = None if error.response is None else error.response.raw
    reason = type(error).__name__ if answer is None else f"HTTP {answer.status}"
    if answer is not None and not retry.is_retry("GET", answer.status):
        raise HarnessError(reason) from error
    cause = getattr(error.args[0], "reason", error.args[0])
    try:
        retry = retry.increment(
            "GET", error=cause if isinstance(cause, ReadTimeoutError | NameResolutionError) else None
        )
        asked = 0 if answer is None else retry.get_retry_after(answer) or 0
    except MaxRetryError:
        raise HarnessError(reason) from error
    except InvalidHeader:
        asked, answer = 0, None
    if asked > LONGEST_RETRY_AFTER:
        raise HarnessError(f"{reason}, and the server asks for a wait of {asked / 60:.0f} minutes") from error
    note(f"{reason}. Trying again in {asked or retry.get_backoff_time():.0f} s.")
    retry.sleep(answer)
    return retry


def transfer(url: str, path: Path) -> None:
    """Complete the file at `path`, which may hold the first bytes already. An error gives just its reason."""
    with path.open("ab") as sink:
        retry, furthest = RETRY, sink.tell()
        while True:
            try:
                return _receive(url, sink, path.stem)
            except requests.RequestException as error:
                if sink.tell() > furthest:  # a download that gets on is never given up
                    retry, furthest = RETRY, sink.tell()
                retry = _wait(retry, error)
