"""A file as text, whole or line by line."""

from collections.abc import Iterator
from pathlib import Path

from charset_normalizer import from_bytes

from harness.data.table.reading import Reading
from harness.errors import HarnessError

# Offered the other code pages too, the detector misreads a third of short Western European files.
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
HEAD = 1 << 20


def _decoded(path: Path, data: bytes, reading: Reading) -> tuple[str, str]:
    if reading.encoding:
        try:
            return data.decode(reading.encoding).removeprefix("\ufeff"), reading.encoding
        except (UnicodeError, LookupError) as error:
            raise HarnessError(f"{path} cannot be read with --encoding {reading.encoding}: {error}.") from error
    fits = from_bytes(data, cp_isolation=ENCODINGS, preemptive_behaviour=False, threshold=0.5)
    found = next((fit for fit in fits if fit.encoding == "utf_8"), fits.best())  # short UTF-8 can rank second
    if found is None or "\0" in str(found):
        raise HarnessError(
            f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8, or name its encoding, "
            "as in --encoding cp1256."
        )
    return str(found).removeprefix("\ufeff"), found.encoding


def decoded(path: Path, reading: Reading) -> tuple[str, list[str]]:
    """A file's text, and a note if it is not UTF-8."""
    text, encoding = _decoded(path, path.read_bytes(), reading)
    expected = encoding in ("utf_8", reading.encoding)
    return text, [] if expected else [f"Decoded {path.name} as {encoding}; --encoding names another."]


def opened(path: Path, reading: Reading) -> tuple[str, Iterator[str]]:
    """The first megabyte of a file as text, and all its lines with their ends, read as they are asked for."""
    with path.open("rb") as stream:
        data = stream.read(HEAD)
        if stream.read(1):  # stop before a line break, so as not to split a character
            end = max(data.rfind(b"\n"), data.rfind(b"\r"), 2)
            data = data[: end - end % 2 if b"\0" in data else end]
    head, encoding = _decoded(path, data, reading)

    def lines() -> Iterator[str]:
        number = 0
        try:
            with path.open(encoding=encoding, newline="") as stream:
                for number, line in enumerate(stream, 1):
                    yield line.removeprefix("\ufeff") if number == 1 else line
        except UnicodeError as error:
            raise HarnessError(
                f"{path} is not in {encoding} after line {number:,}. Save it as UTF-8, or name its encoding, "
                "as in --encoding cp1252."
            ) from error

    return head, lines()
