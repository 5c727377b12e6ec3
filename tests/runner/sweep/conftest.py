import pytest
import tiny

FAULTY = """
import os, signal, time
import numpy as np
import harness

class Faulty(harness.System):
    name = "{name}"

    def fit(self, data, lab):
        if not os.path.exists({cure!r}):
            {fault}

    def predict(self, items):
        return np.full((len(items), 3), 1 / 3)
"""


@pytest.fixture
def votes(tmp_path):
    return tiny.votes_file(tmp_path / "votes.csv")


@pytest.fixture
def faulty(tmp_path):
    """Writes a plugin that runs a faulty line until the file `cured` exists."""

    def write(name, fault):
        (tmp_path / f"{name}.py").write_text(FAULTY.format(name=name, fault=fault, cure=str(tmp_path / "cured")))
        return str(tmp_path / f"{name}.py")

    return write
