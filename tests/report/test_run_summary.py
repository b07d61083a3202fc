"""The last lines of `drvtrace run`."""

import subprocess


def run(drvtrace, *options):
    program = drvtrace.path.parents[2] / "tests/timeline/scripted_driver"
    command = [drvtrace.path, "run", "--trace", "perfetto", "--out", drvtrace.folder, *options]
    script = "queue\t\x1b[2J\nflood\t0\t6\t10\t2\t0\n"
    result = subprocess.run(
        [*command, "--", program], input=script, capture_output=True, text=True, env={}, check=True
    )
    return [line for line in result.stderr.splitlines() if "capture saved" not in line]


def test_a_few_safe_lines_follow_the_program(drvtrace):
    path, frames, queue, spans = run(drvtrace)
    assert path in map(str, drvtrace.folder.iterdir())
    assert frames.startswith("  6 submits: median") and queue.startswith("  \\x1b[2J was busy")
    assert spans.startswith("  most GPU time:") and spans.count("210 ns") == 2
    assert run(drvtrace, "--quiet") == []


def test_many_files_are_not_all_summarised(drvtrace):
    assert run(drvtrace, "--per-submit")[-1].startswith("and 2 more")


def test_it_says_when_there_is_no_file(drvtrace):
    (line,) = run(drvtrace, "--trigger", "never")
    assert line.startswith("No file was written")
    assert run(drvtrace, "--trigger", "never", "--quiet") == []
