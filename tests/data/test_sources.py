"""Finding checked files, and the loaders of the large sets, on small generated files served from loopback."""

import csv
import hashlib
import io
import re
import tarfile

import pytest

from harness.data.catalog import builtin_paths
from harness.data.definition import read_definition
from harness.data.loading import fetch, load_task
from harness.errors import HarnessError

TABLE = ("text,label\n" + "".join(f"text {n},{n % 2}\n" for n in range(20))).encode()


def entry(server, name, content, algorithm="sha256"):
    (server.folder / name).write_bytes(content)
    checksum = hashlib.new(algorithm, content).hexdigest()
    return f'{{ path = "set/{name}", url = "{server.url}/{name}", {algorithm} = "{checksum}" }}'


def as_csv(rows, **dialect):
    stream = io.StringIO()
    csv.writer(stream, **dialect).writerows(rows)
    return stream.getvalue().encode()


def kept(cache):
    return list(cache.rglob("my.csv"))


@pytest.fixture
def remote(server, save):
    return save(f'format = 1\nname = "remote"\nfiles.all = {entry(server, "my.csv", TABLE)}', "remote.toml")


def test_a_file_is_downloaded_once_and_again_if_the_cached_copy_is_damaged(server, remote, own_cache):
    assert fetch(str(remote)) == f"{remote} is ready: 20 items."
    load_task(remote)
    assert server.requests == ["/my.csv"]
    kept(own_cache)[0].write_bytes(b"damaged")
    load_task(remote)
    assert kept(own_cache)[0].read_bytes() == TABLE


def test_harness_data_comes_first_and_is_checked(server, remote, tmp_path, monkeypatch):
    monkeypatch.setenv("HARNESS_DATA", str(tmp_path))
    (tmp_path / "set").mkdir()
    (tmp_path / "set/my.csv").write_bytes(TABLE)
    load_task(remote)
    (tmp_path / "set/my.csv").write_bytes(TABLE + b"more,1\n")
    with pytest.raises(HarnessError, match="checksum is wrong"):
        load_task(remote)
    assert not server.requests


def test_files_downloaded_by_hand_are_known_by_their_content(server, remote, save):
    with pytest.raises(HarnessError, match=re.escape(f"{server.url}/my.csv")):
        fetch(str(remote), save(TABLE[:-1]))
    fetch(str(remote), save(TABLE, "my (1).csv").parent)
    assert len(load_task(remote).sets[0].train) == 14
    assert not server.requests


def test_amazon5(server, save):
    files = {
        "readme.txt": [],
        "test.csv": [[5, "Title 0", 'It\'s "good".\\nBuy it.'], [1, "", "No title"]],
        "train.csv": [[n % 5 + 1, f"Title {n}", 'It\'s "good".\\nBuy it.'] for n in range(41)],
    }
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w:gz") as archive:
        for name, rows in files.items():
            content, member = as_csv(rows, quoting=csv.QUOTE_ALL), tarfile.TarInfo(f"amazon_review_full_csv/{name}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    file = entry(server, "reviews.tgz", stream.getvalue(), "md5")
    path = save(f'format = 1\nextends = "amazon5"\nfiles.all = {file}', "amazon5.toml")
    (data,) = load_task(path).sets
    assert data.test_items.texts == ['Title 0\nIt\'s "good".\nBuy it.', "No title"]
    assert (data.test.labels[:, 0].tolist(), len(data.train), len(data.dev)) == ([4, 0], 34, 6)
    assert data.train.labels[:, 0].tolist() == [int(text.split()[1]) % 5 for text in data.train.items.texts]
    assert load_task(path, limit=10).sets[0].train.soft.sum(0).tolist() == [[2] * 5]


def test_yelp5(server, save, monkeypatch):
    import datasets

    features = datasets.Features(label=datasets.ClassLabel(num_classes=5), text=datasets.Value("string"))
    for name, size in {"train": 40, "test": 5}.items():
        columns = {"label": [n % 5 for n in range(size)], "text": [f'{name} {n}\\n\\"so\\"' for n in range(size)]}
        datasets.Dataset.from_dict(columns, features).to_parquet(server.folder / f"{name}.parquet")
    real, asked = datasets.load_dataset, []

    def from_loopback(path, name, revision, **options):
        """Stands in for the Hub's index, which names these two files."""
        asked.append((path, len(revision)))
        return real("parquet", data_files={s: f"{server.url}/{s}.parquet" for s in ("train", "test")}, **options)

    monkeypatch.setattr(datasets, "load_dataset", from_loopback)
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
    for _ in range(2):
        (data,) = load_task("yelp5").sets
        assert (data.test_items.texts[3], data.test.labels[3, 0]) == ('test 3\n"so"', 3)
        assert (len(data.train), len(data.dev)) == (34, 6)
    assert asked == [("Yelp/yelp_review_full", 40)]


@pytest.mark.parametrize("base", ["goemotions-raters", "goemotions-raters-ekman"])
def test_goemotions_raters(server, save, base):
    emotions = read_definition(builtin_paths()["goemotions"]).sets["goemotions"].classes
    header = ["text", "id", "author", "subreddit", "link_id", "parent_id", "created_utc", "rater_id"]

    def ratings(*rows):
        flagged = (["raw", item, *"xxxxx", who, not own, *(int(e in own) for e in emotions)] for item, who, own in rows)
        return as_csv([[*header, "example_very_unclear", *emotions], *flagged])

    raw = [
        ratings(("a", 1, ["annoyance", "fear"]), ("a", 2, []), ("d", 1, ["joy"])),
        ratings(("a", 3, ["annoyance"]), ("b", 3, ["neutral"]), ("unused", 3, ["joy"])),
        ratings(("a", 4, ["anger"]), ("t", 4, ["joy"])),
    ]
    official = {"train": 'one\t3\ta\n"""two"""\t27\tb\n', "dev": "three\t14,17\td\n", "test": "four\t25\tt\n"}
    lines = [f"{name} = {entry(server, f'{name}.tsv', text.encode())}" for name, text in official.items()]
    lines.append(f"ratings = [{', '.join(entry(server, f'{n}.csv', content) for n, content in enumerate(raw))}]")
    task = load_task(save(f'format = 1\nextends = "{base}"\n[files]\n' + "\n".join(lines), "raters.toml"))
    (data,) = task.sets
    classes = data.info.schema.classes
    shares = {name: share for name, share in zip(classes, 3 * data.train.soft[0, :, 1], strict=True) if share}
    assert shares == ({"anger": 3, "fear": 1} if "ekman" in base else {"anger": 1, "annoyance": 2, "fear": 1})
    assert (data.train.items.texts, data.train.votes.names) == (["one", '"two"'], ("1", "3", "4"))
    assert [name for name, on in zip(classes, data.dev.labels[0], strict=True) if on] == ["fear", "joy"]
    assert task.notes == ("Dropped 1 ratings that mark their comment as very unclear.",)
