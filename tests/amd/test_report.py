"""drvtrace report, on RADV's .rgp files and on ours."""

import json
import random
import struct

import pytest
from amd_support import BUILD, DATA, SOURCE, run

COMMAND = BUILD / "src/tools/drvtrace"
SUBMIT = DATA / "navi21-mesa26.1.6-submit.rgp"


def report(path):
    result = run(COMMAND, "report", path, "--json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def patched(folder, offset, data):
    original = SUBMIT.read_bytes()
    path = folder / "patched"
    path.write_bytes(original[:offset] + data + original[offset + len(data) :])
    return path


def dispatches(folder, first_source=""):
    """The compute example's capture on the fake GPU."""
    text = (SOURCE / "docs/examples/amd/dispatches.json").read_text()
    config = folder / "config.json"
    config.write_text(text.replace('"sources": [', '"sources": [' + first_source))
    run(
        BUILD / "docs/examples/amd/compute_runtime_fake",
        DRVTRACE_DIR=folder,
        DRVTRACE_CONFIG=config,
    )
    return sorted(folder.glob("*.rgp"), key=lambda path: path.read_bytes())


def test_radvs_file():
    found = report(SUBMIT)
    assert (found["chip"], found["gfx_level"], found["version"]) == ("NAVI21", "GFX10_3", "1.6")
    assert [engine["shader_engine"] for engine in found["shader_engines"]] == [0, 2, 3]
    assert [(pipeline["hash"], pipeline["address"]) for pipeline in found["pipelines"]] == [
        ("0xce350b0bfdaccad0", "0x800000001000"),
        ("0x3c2acdf470dc2027", "0x800000001900"),
    ]
    assert (found["code_objects"], found["code_size"]) == (2, 1184 + 2656)
    assert [(event["type"], event["gpu_ns"]) for event in found["queue_events"]] == [
        ("submit", None)
    ]
    assert 56 + sum(chunk["size"] for chunk in found["chunks"]) == SUBMIT.stat().st_size
    assert (found["chunks"][-1]["name"], found["cut"]) == ("DERIVED_SPM_DB", False)


def test_an_older_radvs_frame():
    events = report(DATA / "navi21-mesa25.0.7-frame.rgp")["queue_events"]
    assert [event["type"] for event in events] == ["wait", "submit", "signal", "wait", "present"]


def test_gpu_times_follow_the_chips_clock(tmp_path):
    found = report(patched(tmp_path, 5792, struct.pack("<2Q", 1000, 1250)))
    assert found["queue_events"][0]["gpu_ns"] == found["queues"][0]["gpu_ns"] == 2500


def test_both_forms_give_the_same_answers(tmp_path):
    rdf, legacy = map(report, dispatches(tmp_path, '{"name": "rgp"},'))
    assert (rdf.pop("version"), legacy.pop("version")) == ("RDF", "1.6")
    for key in ["chunks", "file"]:
        assert rdf.pop(key) != legacy.pop(key)
    assert rdf == legacy
    assert (rdf["api"], rdf["pipelines"][0]["name"]) == ("HIP", "saxpy")
    assert [engine["bytes"] for engine in rdf["shader_engines"]] == [800] * 6


@pytest.mark.parametrize("size", [4, 60, 500, 1496, 5500, 5600, 5790, 5880, 9711])
def test_a_cut_file_gives_what_it_holds(size, tmp_path):
    (tmp_path / "cut").write_bytes(SUBMIT.read_bytes()[:size])
    found = report(tmp_path / "cut")
    assert found["cut"]
    assert ("chip" in found) == (size > 936)
    assert len(found["pipelines"]) == (2 if size > 5696 else 0)


@pytest.mark.parametrize(
    ("offset", "value", "cause"),
    [
        (4, 2, "offset 4"),
        (168 + 8, 0, "offset 168"),
        (168 + 8, 2**32 - 1, "limit"),
        (5488 + 24, 1, "offset 5520"),
        (5488 + 28, 3, "offset 5520"),
        (5488 + 28, 2**32 - 1, "limit"),
        (5696 + 28, 2**31, "offset 5728"),
        (5880 + 20, 32, "offset 5904"),
    ],
)
def test_a_corrupt_file_is_refused(offset, value, cause, tmp_path):
    result = run(COMMAND, "report", patched(tmp_path, offset, struct.pack("<I", value)))
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr


def test_a_name_stays_text(tmp_path):
    path = patched(tmp_path, 5544, b"=1+\x1b[2J\xff".ljust(64, b"x"))
    assert "\x1b" not in run(COMMAND, "report", path).stdout
    assert ",=1+" not in run(COMMAND, "report", path, "--csv").stdout
    assert report(path)["pipelines"][0]["name"].endswith("x" * 56)


def test_random_damage_never_crashes(tmp_path):
    generator = random.Random(8)
    for original in [SUBMIT.read_bytes(), dispatches(tmp_path)[0].read_bytes()]:
        for _ in range(40):
            data = bytearray(original)
            for _ in range(20):
                data[generator.randrange(len(data))] = generator.choice([0, 1, 127, 255])
            (tmp_path / "damaged").write_bytes(data)
            assert run(COMMAND, "report", tmp_path / "damaged").returncode in (0, 2)
