"""The flight recorder."""

import time
from pathlib import Path

import pytest
from waiting import wait_for

TRIGGER, OUT_OF_MEMORY, DEVICE_LOST = 0, 3, 4


def test_it_writes_nothing_until_asked(start):
    d = start(DRVTRACE_RECORDER="5")
    d.work(d.queue("q"), "a")
    assert d.exit() == []


def test_a_trigger_saves_the_last_seconds(start, tmp_path):
    d = start(DRVTRACE_RECORDER="2", MESA_VK_TRACE_TRIGGER=str(tmp_path / "trigger"))
    queue = d.queue("q")
    d.note("old but true")
    d.counter(1)
    d.counter(2)
    d.work(queue, "old")
    time.sleep(2.5)
    d.work(queue, "recent")
    (tmp_path / "trigger").touch()
    wait_for(d.files)
    d.work(queue, "later")
    (trace,) = d.exit()
    assert [s.name for s in trace.spans] == ["recent"] and len(trace.flows) == 1
    assert [value for _, value in trace.counters["Heap 0"]] == [2]
    assert (trace.notes, trace.gaps) == (["old but true"], [])


def test_a_hitch_saves_its_frame_once_the_gpu_has_finished_it(start):
    d = start(DRVTRACE_HITCH_MS="400")
    queue = d.queue("q")
    d.present()
    s = d.submit(queue)
    time.sleep(0.45)
    d.present()
    d.begin(s, 0, d.now(), "slow")
    d.end(s, 0, d.now())
    d.retire(s)
    d.work(queue, "next frame")
    time.sleep(0.45)
    d.present()
    (trace,) = d.exit()
    assert [s.name for s in trace.spans] == ["slow"]
    assert trace.frames[-1].duration > 400e6 and "DRVTRACE_HITCH_MS" in trace.notes[0]


@pytest.mark.parametrize("retired", [True, False])
def test_a_lost_device_marks_where_each_queue_stopped(start, retired):
    d = start(DRVTRACE_RECORDER="0.2")
    healthy, hung = d.queue("healthy"), d.queue("hung")
    d.work(healthy, "fine")
    d.work(hung, "last good pass")
    stuck = [d.submit(hung), d.submit(hung)]
    time.sleep(0.4)
    d.trigger(DEVICE_LOST)
    for s in stuck if retired else []:
        d.lose(s)
    wait_for(d.files)
    (trace,) = d.exit()
    (last,), (first,) = trace.last_finished, trace.first_unfinished
    assert (last.args["queue"], last.args["span"]) == ("hung", "last good pass")
    assert (first.args["queue"], first.args["submission_id"]) == ("hung", 3)
    assert last.time == trace.named("last good pass")[0].end
    assert d.stderr.endswith("(2 unfinished)\n")


def test_a_full_history_keeps_the_end_and_counts_the_rest(start):
    d = start(DRVTRACE_RECORDER="60", DRVTRACE_HISTORY="256K")
    d.flood(d.queue("q"), 1, 20000, 20000, 0)
    d.trigger(OUT_OF_MEMORY)
    (trace,) = d.exit()
    (gap,) = trace.gaps
    assert [s.name for s in trace.spans] == [f"pass {i}" for i in range(gap.count, 20000)]
    assert 2000 < len(trace.spans) < 4000 and "DRVTRACE_HISTORY" in gap.reason


@pytest.mark.native
def test_memory_is_flat(start):
    d = start(DRVTRACE_RECORDER="600", DRVTRACE_HISTORY="1M")
    queue, proc = d.queue("q"), Path(f"/proc/{d.process.pid}")

    def resident_after(spans):
        d.flood(queue, spans // 1000, 1000, 10**9, 300)
        return int((proc / "statm").read_text().split()[1]) * 4096

    early = resident_after(200_000)
    # Kept whole, these would take 360 MB. The margin is for a backlog on a busy machine.
    assert resident_after(4_000_000) - early < 160 << 20
