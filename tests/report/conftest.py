import itertools
import json
import os
import subprocess
from pathlib import Path

import pytest
from pftrace import encode

COMMAND = Path(os.environ["TEST_BUILD_DIR"]) / "src/tools/drvtrace"


class Command:
    path = COMMAND

    def __init__(self, folder):
        self.folder = folder
        self.numbers = itertools.count()

    def __call__(self, *words):
        """An operand that is bytes becomes a file, whose name says nothing of its format."""
        words = [self.save(word) if isinstance(word, bytes) else word for word in words]
        return subprocess.run([COMMAND, *words], capture_output=True, text=True, timeout=60)

    def save(self, data):
        path = self.folder / f"file{next(self.numbers)}"
        path.write_bytes(data)
        return path

    def json(self, *words):
        result = self(*words, "--json")
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    def refusal(self, *words):
        result = self(*words)
        assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
        return result.stderr


@pytest.fixture
def drvtrace(tmp_path):
    return Command(tmp_path)


def packet(*fields):
    return encode((1, encode((10, 1), *fields)))


@pytest.fixture
def trace():
    def make(spans, frames=(), remarks=()):
        """Spans are (queue, name, start, duration), and frames are their durations."""
        ids = {name: i + 1 for i, name in enumerate(dict.fromkeys(n for s in spans for n in s[:2]))}
        names = encode(*((24, encode((1, iid), (2, name))) for name, iid in ids.items()))
        out = [packet((13, 1), (12, names))]
        for uuid, name in (1, "Frames"), (2, "Gaps and notes"):
            out.append(packet((60, encode((1, uuid), (2, name)))))
        for i, (begin, end) in enumerate(itertools.pairwise([0, *itertools.accumulate(frames)])):
            number = encode((10, "frame"), (3, i + 1))
            out.append(packet((8, begin), (11, encode((9, 1), (11, 1), (4, number)))))
            out.append(packet((8, end), (11, encode((9, 2), (11, 1)))))
        for kind, reason, count in remarks:
            args = (4, encode((10, "reason"), (6, reason))), (4, encode((10, "count"), (3, count)))
            out.append(packet((11, encode((9, 3), (11, 2), (23, kind), *args))))
        for queue, name, start, duration in spans:
            stage = encode((1, 0), (2, duration), (13, ids[queue]), (14, ids[name]))
            out.append(packet((8, start), (53, stage)))
        return b"".join(out)

    return make
