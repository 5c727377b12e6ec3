"""Decisions files, as a report would download them."""

import json
from itertools import count

from harness.auditing.audited_set import load_whole

_minutes = count()


def decisions_file(folder, source, labels, reading=None, **fields):
    """`labels` are by id, or by split and id. Each file is decided later than the one before."""
    whole, minute = load_whole(source, reading), next(_minutes)
    named = {key if isinstance(key, tuple) else ("", key): label for key, label in labels.items()}
    at = f"2020-01-01T{minute // 60:02}:{minute % 60:02}:00.000Z"
    document = {
        "format": 1,
        "source": whole.title,
        "items": len(whole.split),
        "fingerprint": whole.fingerprint,
        "decisions": [{"id": id_, "split": split, "label": label, "at": at} for (split, id_), label in named.items()],
    }
    (path := folder / f"decisions-{minute}.json").write_text(json.dumps(document | fields))
    return path
