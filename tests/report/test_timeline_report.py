import csv
import io
import os
import pty
import random
import subprocess
import zlib

from pftrace import encode

SPANS = [
    ("gfx", "frame", 0, 100),
    ("gfx", "shadows", 0, 30),
    ("gfx", "lighting", 20, 40),  # overlaps its sibling
    ("gfx", "blur", 30, 10),
    ("gfx", "frame", 300, 200),
    ("gfx", "shadows", 310, 50),
    ("copy", "blur", 900, 100),
]


def figures(report):
    keys = "count", "total_ns", "self_ns", "median_ns", "p99_ns"
    return {span["path"]: tuple(span[key] for key in keys) for span in report["spans"]}


def test_spans_are_grouped_by_name_and_nesting(drvtrace, trace):
    expected = {
        "frame": (2, 300, 190, 100, 200),
        "frame > shadows": (2, 80, 80, 30, 50),
        "frame > lighting": (1, 40, 30, 40, 40),
        "frame > lighting > blur": (1, 10, 10, 10, 10),
        "blur": (1, 100, 100, 100, 100),
    }
    for spans in SPANS, SPANS[::-1]:
        assert list(figures(drvtrace.json("report", trace(spans))).items()) == [*expected.items()]


def test_queues_idle_gaps_frames_and_losses(drvtrace, trace):
    remarks = [("Dropped", "full", 2), ("Dropped", "full", 3), ("Note", "guessed", 0)]
    report = drvtrace.json("report", trace(SPANS, [4] * 98 + [100, 8], remarks))
    assert [tuple(q.values()) for q in report["queues"]] == [
        ("gfx", 6, 300, 0.3),
        ("copy", 1, 100, 0.1),
    ]
    assert [tuple(g.values()) for g in report["idle_gaps"]] == [("gfx", 100, 200, "frame", "frame")]
    keys = "frame_count", "frame_median_ns", "frame_p99_ns", "frame_worst_ns", "worst_frame"
    assert [report[key] for key in keys] == [100, 4, 8, 100, 99]
    assert report["gaps"] == [{"kind": "dropped", "count": 5, "reason": "full"}]
    assert report["notes"] == [{"kind": "note", "text": "guessed"}]


def test_self_times_of_random_trees_add_up_to_the_busy_time(drvtrace, trace):
    rng, spans = random.Random(2), []

    def fill(begin, end):
        cuts = sorted(rng.randint(begin, end) for _ in range(2 * rng.randint(3, 5)))
        for first, last in zip(cuts[::2], cuts[1::2], strict=True):
            spans.append(("q", rng.choice("abc"), first, last - first))
            if last - first > 20:
                fill(first, last)

    fill(0, 10**6)
    report = drvtrace.json("report", trace(spans))
    assert sum(s["count"] for s in report["spans"]) == len(spans) > 100
    assert sum(s["self_ns"] for s in report["spans"]) == report["queues"][0]["busy_ns"]


def test_text_is_short_and_aligned(drvtrace, trace):
    data = trace([("q", f"{'影' if i % 2 else 'x'}{i}", 10**6 * i, 1500 + i) for i in range(100)])
    text = drvtrace("report", data).stdout
    rows = [line for line in text.splitlines() if "1.59 us" in line]
    assert len({len(row.replace("影", "..")) for row in rows}) == 1 < len(rows)
    assert "and 80 more" in text and "█" in text and "\x1b" not in text
    assert "more" not in drvtrace("report", data, "--all").stdout


def test_a_terminal_gets_colour(drvtrace, trace):
    for extra, coloured in ({}, True), ({"NO_COLOR": "1"}, False):
        ours, theirs = pty.openpty()
        command = [drvtrace.path, "report", drvtrace.save(trace(SPANS))]
        subprocess.run(command, stdout=theirs, env={"TERM": "xterm"} | extra, check=True)
        assert (b"\x1b[1m" in os.read(ours, 1 << 16)) == coloured


def test_names_stay_text(drvtrace, trace):
    names = ["=1+1", " @x", "-2", 'a,"b"\nc', "\x1b]0;t\x07", "\x9b2J", "{} %s"]
    data = trace([("q", name, 10 * i, 5) for i, name in enumerate([*names, b"\xff"])])
    assert [s["name"] for s in drvtrace.json("report", data)["spans"]] == [*names, "\ufffd"]
    for form in [], ["--json"], ["--csv"]:
        assert drvtrace("report", data, *form).stdout.replace("\n", "").isprintable()
    rows = csv.DictReader(io.StringIO(drvtrace("report", data, "--csv").stdout))
    cells = [(row["name"], row["total_ns"]) for row in rows if row["table"] == "spans"]
    assert cells[:4] == [(name, "5") for name in ("'=1+1", "' @x", "'-2", 'a,"b"\\x0ac')]


def test_a_cut_file_gives_what_it_holds(drvtrace, trace):
    whole, shorter = trace(SPANS), trace(SPANS[:-1] + [("copy", "blur", 0, 0)])
    assert not drvtrace.json("report", shorter)["cut"]
    for lost in range(1, 18):
        report = drvtrace.json("report", whole[:-lost])
        assert (report["cut"], report["span_count"]) == (True, 6)
    assert f"cut short at offset {len(whole) - 1}" in drvtrace("report", whole[:-1]).stdout
    assert drvtrace.json("report", whole + bytes(100_000))["span_count"] == 7


def test_compressed_packets(drvtrace, trace):
    packed = encode((1, encode((50, zlib.compress(trace(SPANS))))))
    assert drvtrace.json("report", packed)["span_count"] == 7
    bomb = encode((1, encode((50, zlib.compress(bytes(100 << 20))))))
    assert "compression ratio" in drvtrace.refusal("report", bomb)


def test_unreadable_files_get_one_line(drvtrace, trace):
    good = trace(SPANS)
    for data, words in [
        (b"", "empty"),
        (b"\nA text that begins with an empty line.\n", "offset 0 begin no"),
        (b"\x1f\x8b\x08", "gzip"),
        (good + b"junk", f"corrupt at offset {len(good)}"),
        (good + b"\x0a\x02\x0f\x0f", f"corrupt at offset {len(good)}"),
        (good + bytes(9) + good, f"corrupt at offset {len(good)}"),
        (good + b"\x0a\xff\xff\xff\xff\x7f", "past the limit"),
        (drvtrace.folder, "folder"),
        (drvtrace.folder / "missing", "No such file"),
    ]:
        assert words in drvtrace.refusal("report", data)
