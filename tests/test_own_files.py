"""Harness replaces or deletes only files that it wrote and that nobody has changed since."""

import pytest

from harness.files import RECORD, foreign, read_hashes, replace_own, set_aside, sha256_of


def test_own_files_are_replaced_and_deleted(tmp_path):
    assert replace_own(tmp_path, {"a.md": b"one\n", "in/b.md": b"two\n"}) == []
    assert replace_own(tmp_path, {"a.md": b"three\n", "in/b.md": None}) == []
    assert (tmp_path / "a.md").read_bytes() == b"three\n" and not (tmp_path / "in/b.md").exists()
    assert list(read_hashes(tmp_path / RECORD)) == ["a.md"]


@pytest.mark.parametrize("content", [b"new\n", None])
def test_an_edited_file_and_a_stranger_are_left_every_time(tmp_path, content):
    replace_own(tmp_path, {"edited.md": b"ours\n"})
    for name in ("edited.md", "stranger.md"):
        (tmp_path / name).write_bytes(b"mine\n")
    for _ in range(2):
        assert replace_own(tmp_path, {"edited.md": content, "stranger.md": content}) == ["edited.md", "stranger.md"]
    assert {path.read_bytes() for path in tmp_path.glob("*.md")} == {b"mine\n"}


def test_files_without_a_record_are_ours_if_their_content_is_known(tmp_path):
    for name in ("same.md", "known.md"):
        (tmp_path / name).write_bytes(b"old\r\n")
    assert replace_own(tmp_path, {"same.md": b"old\n", "known.md": b"new\n"}, {"known.md": sha256_of(b"old\n")}) == []
    assert foreign(tmp_path, ["same.md", "known.md"], read_hashes(tmp_path / RECORD)) == []
    assert (tmp_path / "known.md").read_bytes() == b"new\n"


@pytest.mark.parametrize("record", [b"", b"[]", b'{"sha256": 3}'])
def test_a_damaged_record_vouches_for_nothing(tmp_path, record):
    replace_own(tmp_path, {"a.md": b"one"})
    (tmp_path / RECORD).write_bytes(record)
    assert replace_own(tmp_path, {"a.md": b"two"}) == ["a.md"]


def test_setting_aside_never_replaces_what_was_set_aside_before(tmp_path):
    for text in ("first", "second"):
        (tmp_path / "a.md").write_text(text)
        set_aside(tmp_path / "a.md")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "a.md.kept": "first",
        "a.md.2.kept": "second",
    }
