"""drvtrace report and diff on .rmv files: RADV's, and some that are put together here."""

import json
import os
import random
import struct
import subprocess
from collections import Counter
from pathlib import Path

import pytest

DRVTRACE = Path(os.environ["TEST_BUILD_DIR"]) / "src/tools/drvtrace"
RADV = Path(os.environ["TEST_SOURCE_DIR"]) / "tests/data/rmv/radv-26.1.6-known.rmv"


def run(*args):
    return subprocess.run([DRVTRACE, *args], capture_output=True, text=True, timeout=60)


def report(path):
    result = run("report", "--json", path)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def token(size, kind, *fields):
    return (kind + sum(value << first for first, value in fields)).to_bytes(size, "little")


def start(units=1):
    return token(12, 0, (4, units), (64, 1_000_000))


def allocate(address, pages):
    return token(12, 12, (8, pages - 1), (34, address), (90, 1))


def userdata(kind, payload):
    return token(4, 4, (8, kind), (12, len(payload))) + payload


def name(id, text):
    return userdata(0, text.encode() + b"\0" + struct.pack("<I", id))


def buffer(id, address, size, text=None):
    tokens = token(18, 13, (8, id), (48, 1)) + token(17, 7, (8, address), (56, size), (104, id))
    return tokens + (name(id, text) if text else b"")


def destroy(id):
    return token(5, 15, (8, id))


def legacy(path, *streams):
    data = struct.pack("<5I36x", 0x494E494D, 1, 0, 0, 56)
    for stream in streams:
        data += struct.pack("<B3xhhi20x", 3, 6, 1, 32 + len(stream)) + stream
    path.write_bytes(data)
    return path


def raw_zstd(data):
    header = b"\x28\xb5\x2f\xfd\xa0" + struct.pack("<I", len(data))
    return header + (len(data) << 3 | 1).to_bytes(3, "little") + data


def rdf(path, *pieces):
    """Each piece is a stream's number and some of its bytes. Every other one is compressed."""
    body = index = b""
    for number, (stream, data) in enumerate(pieces):
        packed, at = number % 2, 32 + len(body)
        stored = raw_zstd(data) if packed else data
        body += struct.pack("<IIQIHH", 1, 1, len(data), stream, 1, 6) + stored
        sizes = (at, 24, at + 24, len(stored), len(data) * packed)
        index += struct.pack("<16sB3xI5q", b"RmtData", packed, 1, *sizes)
    header = struct.pack("<8sI4xqq", b"AMD_RDF ", 3, 32 + len(body), len(index))
    path.write_bytes(header + body + index)
    return path


def sizes(path):
    return {each["name"]: each["size"] for each in report(path)["resources"]}


def test_figures_equal_the_viewers():
    known, ours = json.loads(RADV.with_suffix(".json").read_text()), report(RADV)
    assert (ours["peak"], ours["unused"]) == (known["peak"], known["unused"])
    assert Counter((int(a["address"], 16), a["size"], a["heap"]) for a in ours["allocations"]) == (
        Counter((a["address"], a["size"], a["heap"]) for a in known["allocations"])
    )
    shows_name = ("buffer", "image", "heap")
    assert Counter(
        (r["type"], r["name"] if r["type"] in shows_name else None, r["size"])
        + (r["state"] == "bound", r["state"] == "orphaned", r["aliased"])
        for r in ours["resources"]
    ) == Counter(tuple(r.values()) for r in known["resources"])


def test_streams_merge_by_time_across_split_chunks(tmp_path):
    first, second = start(5) + buffer(1, 4096, 100, "late"), start(1) + allocate(4096, 2)
    path = rdf(tmp_path / "a", (0, first[:20]), (0, first[20:33]), (1, second), (0, first[33:]))
    (resource,) = report(path)["resources"]
    assert (resource["name"], resource["size"], resource["state"]) == ("late", 100, "bound")
    assert report(legacy(tmp_path / "b", first, second))["resources"] == [resource]


def test_direct3d_names_and_implicit_resources(tmp_path):
    tokens = start() + allocate(4096, 1) + name(77, "early") + buffer(1, 4096, 10)
    tokens += userdata(4, struct.pack("<II", 1, 77))
    tokens += buffer(2, 4096, 20, "implicit") + userdata(5, struct.pack("<I", 2))
    assert sizes(legacy(tmp_path / "a", tokens)) == {"early": 10}


def test_unnamed_resources_that_are_gone_count_in_their_types_peak(tmp_path):
    tokens = start() + allocate(4096, 1) + buffer(1, 4096, 100) + buffer(2, 4196, 30) + destroy(1)
    tokens += buffer(3, 4096, 90) + destroy(2) + destroy(3)
    (row,) = report(legacy(tmp_path / "a", tokens))["type_peaks"]
    assert (row["type"], row["peak"]) == ("buffer", 130)


def test_a_cut_file_gives_what_it_holds(tmp_path):
    data = RADV.read_bytes()
    for size in [4, 60, *random.Random(1).sample(range(500, len(data)), 20)]:
        (tmp_path / "cut").write_bytes(data[:size])
        result = report(tmp_path / "cut")
        assert result["cut"] and (size < 1000 or result["resources"])


@pytest.mark.parametrize(
    "tokens, offset",
    [
        (start() + b"\x02" * 8, 100),
        (start() + bytes(40), 100),
        (start() + token(7, 13, (48, 99)), 100),
        (start() + userdata(0, b"ab"), 100),
        (destroy(1), 88),
    ],
)
def test_corruption_is_named_with_its_offset(tmp_path, tokens, offset):
    result = run("report", legacy(tmp_path / "bad", tokens))
    assert result.returncode == 2 and f"corrupt at offset {offset}" in result.stderr


def test_too_many_streams_are_refused(tmp_path):
    result = run("report", legacy(tmp_path / "many", *[start()] * 300))
    assert result.returncode == 2 and "limit of 256" in result.stderr


def test_a_name_stays_text(tmp_path):
    path = legacy(tmp_path / "a", start() + allocate(4096, 1) + buffer(1, 4096, 8, "=1+1\x1b[2J"))
    assert sizes(path) == {"=1+1\x1b[2J": 8}
    assert "\x1b" not in run("report", path).stdout
    cells = run("report", "--csv", path).stdout.replace('"', "").replace("\n", ",").split(",")
    assert not any(cell.startswith("=") for cell in cells)


@pytest.mark.parametrize("ending", [b"", destroy(1) + destroy(2)])
def test_diff_names_what_grew(tmp_path, ending):
    def trace(file, size):
        both = buffer(1, 4096, 1000, "steady") + buffer(2, 8192, size, "growing")
        return legacy(tmp_path / file, start() + allocate(4096, 16) + both + ending)

    old, new = trace("old", 1000), trace("new", 2000)
    result = run("diff", "--json", "--fail-above", "10%", old, new)
    assert result.returncode == 1
    assert [each["name"] for each in json.loads(result.stdout)["regressions"]] == ["growing"]
    assert run("diff", "--fail-above", "10%", new, old).returncode == 0


def test_past_names_are_bounded_and_the_largest_stay(tmp_path):
    tokens = [buffer(1, 4096, 4096 if i == 5 else 1, f"n{i}") + destroy(1) for i in range(150_000)]
    names = report(legacy(tmp_path / "a", start() + allocate(4096, 1) + b"".join(tokens)))["names"]
    assert names[0]["name"] == "n5" and len(names) <= 65536
