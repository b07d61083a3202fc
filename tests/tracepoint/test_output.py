"""What the printers and the bridge write, where, and however the process ends."""

import csv
import io
import json
import os
import random
import re
import signal
import subprocess
from pathlib import Path

import pftrace
import pytest

BUILD = Path(os.environ["TEST_BUILD_DIR"]) / "tests/tracepoint"
MODULE = BUILD / "scripted_module.so"


class Tracer:
    def __init__(self, folder):
        self.folder = folder

    def run(self, *script, traces="print_json", file="out", status=0, stdout=None, **variables):
        """Strings are split into words, and bytes are not. Returns the output."""
        words = [w for part in script for w in (part.split() if isinstance(part, str) else [part])]
        env = {"MESA_GPU_TRACES": traces, "MESA_GPU_TRACEFILE": file or ""} | variables
        done = subprocess.run(
            [BUILD / "scripted_tracer", *words],
            cwd=self.folder,
            env=env,
            stdout=stdout or subprocess.PIPE,
            stderr=subprocess.PIPE,
            timeout=60,
        )
        self.stderr = done.stderr.decode()
        assert done.returncode == status, self.stderr
        path = self.folder / (file or "none")
        return (path.read_bytes() if path.is_file() else done.stdout or b"").decode()


@pytest.fixture
def tracer(tmp_path):
    return Tracer(tmp_path)


def labels(text):
    """Each frame's number, and the labels of each of its batches."""
    return [
        (frame["frame"], [[e["params"]["str"] for e in b["events"]] for b in frame["batches"]])
        for frame in json.loads(text)
    ]


def csv_rows(text):
    header, *rows, blank = csv.reader(io.StringIO(text), skipinitialspace=True, strict=True)
    assert len(header) == 5 and blank == []
    return rows


either_output = pytest.mark.parametrize("file", ["out", None])


@either_output
def test_frames_and_batches(tracer, file):
    script = (
        "init label a label b flush 7 label c flush 7 label d flush 9 eof eof label e present fini"
    )
    assert labels(tracer.run(script, file=file)) == [
        (7, [["a", "b"], ["c"]]),
        (9, [["d"]]),
        (10, [["e"]]),
    ]


def test_a_frame_ends_with_nothing_left_to_process(tracer):
    text = tracer.run("init label a submit wait eof label b submit fini")
    assert labels(text) == [(0, [["a"]]), (1, [["b"]])]


def test_a_long_batch_of_zero_timestamps_is_one_batch(tracer):
    (frame,) = json.loads(tracer.run("init clock 0 0 numbers 9000 present"))
    assert [(len(b["events"]), b["duration_ns"]) for b in frame["batches"]] == [(9000, 0)]


def bridged(tracer, script):
    tracer.run("init timeline", script, traces="", MESA_VK_TRACE="perfetto", DRVTRACE_DIR=".")
    (path,) = tracer.folder.glob("*.pftrace")
    return pftrace.load(path)


def test_the_bridge_pairs_by_name_across_submits_even_at_exit(tracer):
    trace = bridged(tracer, "start_note end_note a start_note numbers 1 bridge end_note b bridge")
    assert [(span.name, span.args) for span in trace.spans] == [
        ("note", {"id": "1", "str": "a"}),
        ("note", {"id": "1", "str": "b"}),
        ("number", {"id": "1"}),
    ]
    assert (trace.spans[0].duration, trace.spans[2].duration) == (10, 0)


def test_the_bridge_counts_spans_without_timestamps(tracer):
    trace = bridged(tracer, "start_note end_note a bridge clock 0 0 start_note end_note b bridge")
    assert [span.args["str"] for span in trace.spans] == ["a"]
    assert "the GPU wrote no timestamp" in str(trace.gaps)


def test_the_bridge_counts_dropped_tracepoints(tracer):
    trace = bridged(tracer, "refuse 1 numbers 7 refuse 0 start_note end_note a bridge")
    assert len(trace.spans) == 1
    assert [(gap.reason, gap.count) for gap in trace.gaps] == [("tracepoints had no room", 7)]


@either_output
def test_no_events_is_a_valid_document(tracer, file):
    assert json.loads(tracer.run("init present fini", file=file)) == []
    text = tracer.run("init fini", traces="print_csv", file=file)
    assert text == "frame,batch,time_ns,event,\n\n"


@either_output
def test_two_devices_share_one_array(tracer, file):
    in_turn = tracer.run("init label a present fini init label b present fini", file=file)
    assert labels(in_turn) == [(0, [["a"]]), (0, [["b"]])]
    together = "use 0 numbers 3000 submit use 1 numbers 5 present " * 50
    frames = json.loads(tracer.run("init use 1 init", together, "fini use 0 fini", file=file))
    assert sum(len(b["events"]) for frame in frames for b in frame["batches"]) == 50 * 3005


def test_contexts_after_the_first_are_named(tracer):
    script = "init numbers 1 present fini init numbers 1 custom present fini"
    assert [frame.get("ctx") for frame in json.loads(tracer.run(script))] == [None, 1]
    ends = re.findall("END OF .*", tracer.run(script, traces="print"))
    assert ends == ["END OF FRAME 0", "END OF FRAME 0 (ctx 1)"]
    assert [row[3:] for row in csv_rows(tracer.run(script, traces="print_csv_columns"))] == [
        ["number", "id=1", ""],
        ["number", "id=1", "ctx=1"],
        ["custom", 'area "6"', "ctx=1"],
    ]


@either_output
@pytest.mark.parametrize("ending", ["fini", ""])
def test_pending_events_are_printed_at_destruction_or_exit(tracer, file, ending):
    text = tracer.run("init numbers 50000 submit indirect flush 0", ending, file=file)
    first, second = json.loads(text)[0]["batches"]
    assert len(first["events"]) == 50000
    assert second["events"][0]["params"] == {"id": "0", "count": "0", "hash": "0x0", "size": "0x0"}


@either_output
def test_a_hung_gpu_does_not_hang_the_exit(tracer, file):
    text = tracer.run("init label a submit wait hang label b submit", file=file)
    assert labels(text) == [(0, [["a"]])]
    assert tracer.stderr.count("\n") == 1 and "hung" in tracer.stderr


@either_output
def test_the_application_may_trace_in_its_own_exit_handler(tracer, file):
    text = tracer.run("atexit init label a submit", file=file)
    assert labels(text) == [(0, [["a"]]), (1, [["at exit"]])]


def test_finished_frames_survive_a_kill(tracer):
    script = "init label a present label b present submit wait hang label c submit kill"
    assert labels(tracer.run(script, status=-signal.SIGKILL)) == [(0, [["a"]]), (1, [["b"]])]


def test_copies_of_the_library_share_a_file(tracer):
    (tracer.folder / "out").write_text("an earlier run " * 100)
    module = ("module", bytes(MODULE), "init label m present fini return")
    text = tracer.run(*module, "init label a submit wait", *module, "label b present fini")
    printed = [label for _, batches in labels(text) for batch in batches for label in batch]
    assert printed[0] == "m" and sorted(printed) == ["a", "b", "m", "m"]


def test_a_file_that_the_driver_writes_is_left_to_it(tracer):
    text = tracer.run("foreign out.json init label a present fini", file="out.json")
    assert text == "the driver's text"
    assert labels((tracer.folder / "out.drvtrace.json").read_text()) == [(0, [["a"]])]
    assert "out.drvtrace.json" in tracer.stderr


def test_process_and_context_in_the_name(tracer):
    tracer.run("init label a present use 1 init label b present", file=" t-%p-%i-%s%\r\n")
    first, second = sorted(tracer.folder.iterdir())
    _, pid, context, rest = second.name.split("-")
    assert pid.isdigit() and (context, rest) == ("1", "%s%")
    assert [labels(path.read_text()) for path in (first, second)] == [[(0, [[x]])] for x in "ab"]


def test_a_name_that_promises_compression_is_pointed_out(tracer):
    assert labels(tracer.run("init label a present", file="out.gz")) == [(0, [["a"]])]
    assert tracer.stderr.count("uncompressed") == 1


def test_an_unwritable_file_falls_back_to_standard_output(tracer):
    assert labels(tracer.run("init label a present", file="no/such")) == [(0, [["a"]])]
    assert tracer.stderr.count("\n") == 1 and "MESA_GPU_TRACEFILE" in tracer.stderr


def test_a_full_disk_costs_batches_and_not_the_document(tracer):
    text = tracer.run("init limit 2000 label a present numbers 99 present label b present fini")
    assert labels(text) == [(0, [["a"]]), (2, [["b"]])]
    assert tracer.stderr.count("events are missing") == 1


def test_a_closed_pipe_does_not_kill_the_application(tracer):
    read_end, write_end = os.pipe()
    os.close(read_end)
    tracer.run("init label a present", file=None, stdout=write_end)
    os.close(write_end)


def test_labels_of_any_length_and_characters(tracer):
    rng = random.Random(1)
    alphabet = 'ab ,"\\\n\r\t\x1b\x7f%{}é漢🙂'
    texts = ["x" * size for size in (239, 240, 100_000)]
    texts += ["".join(rng.choices(alphabet, k=rng.randrange(50))) for _ in range(300)]
    texts += ["x" * at + c + "x" * (33 - at) for at in range(34) for c in '"\\\n']
    script = [
        "init",
        *(w for text in texts for w in ("label", text.encode())),
        "label",
        b"\xff\xc3",
    ]
    script.append("present")

    assert labels(tracer.run(*script)) == [(0, [[*texts, "\ufffd\ufffd"]])]

    shown = ["".join(f"\\x{ord(c):02x}" if c < " " or c == "\x7f" else c for c in t) for t in texts]
    fields = [f"str={text}, id=0, " for text in [*shown, "\\xff\\xc3"]]
    lines = tracer.run(*script, traces="print").split("\n")
    assert [line.partition(" label: ")[2] for line in lines[1:-3]] == fields

    rows = csv_rows(tracer.run(*script, traces="print_csv_columns"))
    assert [row[4:] for row in rows] == [[f.removesuffix(", id=0, "), "id=0", ""] for f in fields]
    rows = csv_rows(tracer.run(*script, traces="print_csv"))
    assert [row[4:] for row in rows] == [[field] for field in fields]


@pytest.mark.parametrize(
    ("traces", "start"),
    [
        ("print", "+---"),
        ("\ufeff PRINT_csv\r\n", "frame"),
        ("print_csv+print_json", "["),
        ("'markers|print'", "+---"),
        ("all", "["),
    ],
)
def test_modes_as_people_type_them(tracer, traces, start):
    assert tracer.run("init label a present", traces=traces).startswith(start)
    assert "drvtrace:" not in tracer.stderr


@pytest.mark.parametrize("word", ["pritn", "help"])
def test_an_unknown_mode_lists_the_known_ones(tracer, word):
    assert tracer.run("init use 1 init label a present", traces=f"{word},print")
    assert tracer.stderr.count("print_json") == 1


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("", ["number"]),
        ("quiet", ["number", "quiet"]),
        ("-all,+quiet", ["quiet"]),
        ("all,-number", ["quiet"]),
        (" - Number  +QUIET\r\n", ["quiet"]),
        ("-all", []),
        ("-numbre", ["number"]),
    ],
)
def test_toggles(tracer, value, expected):
    text = tracer.run(
        "init numbers 1 quiet present", traces="print_csv", SAMPLE_GPU_TRACEPOINT=value
    )
    assert [row.split(",")[3] for row in text.splitlines()[1:-1]] == expected
    assert ("all, number, quiet" in tracer.stderr) == ("numbre" in value)
