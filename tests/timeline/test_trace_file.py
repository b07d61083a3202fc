"""What a .pftrace holds, and when there is one."""

import random
import resource
import time

import pftrace
from waiting import wait_for

TRIGGER = 0


def test_holds_spans_slices_flows_frames_and_counters(start):
    d = start()
    graphics, compute = d.queue("Graphics"), d.queue("Compute")
    d.swapchain()
    d.counter(4096)
    d.note("the clock is a guess")
    s, t = d.submit(graphics), d.now()
    d.begin(s, 0, t, "outer", "a", "1")
    d.begin(s, 1, t, "zone")
    d.end(s, 1, t + 30)
    d.end(s, 0, t + 100, "renamed", "b", "")
    d.retire(s)
    d.work(compute, "dispatch")
    d.wait(d.now())
    d.present()
    d.present()
    (trace,) = d.exit()

    outer, zone, dispatch = trace.spans
    assert (outer.queue, outer.name, outer.start, outer.duration) == ("Graphics", "renamed", t, 100)
    assert outer.args == {"a": "1", "b": ""}
    assert zone.args == {"file": "a.cpp", "function": "draw", "line": "7", "color": "#ff8000"}
    assert (zone.command_buffer, zone.render_pass, zone.duration) == (0xC0, 0xD0, 30)
    assert trace.queues == {"Graphics": "Fake GPU", "Compute": "Fake GPU"}
    assert [s.name for s in trace.slices] == ["vkQueueSubmit"] * 2 + ["vkWaitForFences"]
    assert trace.flows == [(trace.slices[0], outer), (trace.slices[1], dispatch)]
    assert [f.args["frame"] for f in trace.frames] == [1, 2]
    assert trace.frames[0].end == trace.frames[1].start
    assert [value for _, value in trace.counters["Heap 0"]] == [4096]
    assert (trace.notes, trace.gaps, trace.pid) == (["the clock is a guess"], [], d.process.pid)
    assert d.stderr == f"Perfetto capture saved to '{d.files()[0]}'\n"


def test_random_spans_cross_stacks_and_submissions(start):
    rng, d = random.Random(1), start()
    queue, stacks, expected, t = d.queue("q"), [[], [], []], [], d.now()
    for _ in range(200):
        s = d.submit(queue)
        for _ in range(rng.randrange(8)):
            stack, t = rng.randrange(3), t + rng.randrange(1, 100)
            if rng.random() < 0.45:
                stacks[stack].append((f"é{t}", t))
                d.begin(s, stack, t, f"é{t}", "at", t)
            else:
                d.end(s, stack, t)
                if stacks[stack]:
                    expected.append((*stacks[stack].pop(), t))
        d.retire(s)
    (trace,) = d.exit()
    ended = [s for s in trace.spans if "unfinished" not in s.args]
    assert sorted((s.name, s.start, s.end) for s in ended) == sorted(expected)
    assert len(trace.spans) - len(ended) == sum(map(len, stacks))
    assert all(s.args["at"] == str(s.start) for s in trace.spans)


def test_gaps_are_shown_and_counted(start):
    d = start()
    queue = d.queue("q")
    s = d.submit(queue)
    d.begin(s, 0, 0, "copy")
    d.untimed(s, "no timestamps here")
    d.retire(s)
    d.dropped(3)
    d.lose(d.submit(queue))
    d.submit(queue)
    (trace,) = d.exit(destroy=False)
    assert sorted((g.kind, g.count) for g in trace.gaps) == [
        ("dropped", 3),
        ("unfinished", 1),
        ("unfinished", 1),
        ("untimed", 1),
    ]
    (untimed,) = [g for g in trace.gaps if g.kind == "untimed"]
    assert (untimed.reason, untimed.args["span"]) == ("no timestamps here", "copy")
    assert d.stderr.endswith("(3 dropped, 1 untimed, 2 unfinished)\n")


def test_a_device_that_did_nothing_writes_nothing(start):
    d = start()
    d.queue("q")
    d.counter(1)
    d.note("note")
    d.wait(d.now())
    assert (d.exit(), d.stderr) == ([], "")


def test_a_trigger_takes_one_frame_however_late_it_finishes(start):
    d = start(MESA_VK_TRACE_FRAME="1")
    queue = d.queue("q")
    d.swapchain()
    d.counter(7)
    d.work(queue, "before")
    assert not d.active()
    d.present()
    s = d.submit(queue)
    d.present()
    d.work(queue, "after")
    time.sleep(0.2)
    assert d.files() == []
    d.begin(s, 0, d.now(), "late")
    d.end(s, 0, d.now())
    d.dropped(2)
    d.retire(s)
    wait_for(d.files)
    (trace,) = d.exit()
    assert [s.name for s in trace.spans] == ["late"]
    assert [f.args["frame"] for f in trace.frames] == [2]
    assert [value for _, value in trace.counters["Heap 0"]] == [7]
    assert [g.count for g in trace.gaps] == [2]


def test_a_trigger_overlaps_the_whole_run(start):
    d = start()
    queue = d.queue("q")
    d.work(queue, "a")
    d.trigger(TRIGGER)
    d.work(queue, "b")
    d.work(queue, "c")
    assert sorted([s.name for s in t.spans] for t in d.exit()) == [["a", "b", "c"], ["b"]]


def test_many_threads_and_triggers_lose_nothing(start):
    d = start()
    d.threads(500)
    *triggered, whole = sorted(d.exit(), key=lambda trace: len(trace.spans))
    assert (len(whole.queues), len(whole.flows), len(whole.slices)) == (8, 4000, 8000)
    assert len({(flow.slice.thread, flow.span.queue) for flow in whole.flows}) == 8
    assert triggered and all(len(t.flows) == len(t.spans) and not t.gaps for t in triggered)


def test_a_cancelled_capture_leaves_no_file(start):
    d = start(MESA_VK_TRACE_FRAME="0", DRVTRACE_FRAMES="100")
    d.flood(d.queue("q"), 3, 10000, 1, 0)
    d.cancel()
    assert d.exit() == []


def test_a_span_does_not_pair_across_unseen_work(start):
    d = start(MESA_VK_TRACE_FRAME="0")
    queue = d.queue("q")
    s = d.submit(queue)
    d.begin(s, 0, d.now(), "first")
    d.retire(s)
    d.work(queue, "unseen")
    d.trigger(TRIGGER)
    s = d.submit(queue)
    d.end(s, 0, d.now())
    d.retire(s)
    assert sorted([list(s.args) for s in t.spans] for t in d.exit()) == [[], [["unfinished"]]]


def test_per_submit_captures_queue_up(start):
    d = start(MESA_VK_TRACE_PER_SUBMIT="1")
    resource.prlimit(d.process.pid, resource.RLIMIT_NOFILE, (64, 64))
    queue = d.queue("q")
    for s in [d.submit(queue) for _ in range(300)]:
        d.begin(s, 0, d.now(), s)
        d.end(s, 0, d.now())
        d.retire(s)
    assert sorted([int(s.name) for s in t.spans] for t in d.exit()) == [[i] for i in range(300)]


def test_the_whole_run_outlasts_sigkill(start):
    d = start()
    d.flood(d.queue("q"), 10, 10, 5, 0)
    time.sleep(1)
    d.process.kill()
    d.process.wait()
    assert len(pftrace.load(*d.files()).spans) == 100


def test_a_huge_submission_with_ever_new_names(start):
    d = start()
    d.flood(d.queue("q"), 1, 100_000, 100_000, 0)
    (trace,) = d.exit()
    assert [s.name for s in trace.spans] == [f"pass {i}" for i in range(100_000)]


def test_long_text_is_cut_between_characters(start):
    d = start()
    d.work(d.queue("q"), "x" + "é" * 5000)
    assert d.exit()[0].spans[0].name == "x" + "é" * 2047


def test_forgotten_ends_cost_only_their_own_spans(start):
    d = start()
    queue = d.queue("q")
    for _ in range(300):
        s = d.submit(queue)
        d.begin(s, 0, d.now(), "leak")
        d.retire(s)
    d.work(queue, "good")
    (trace,) = d.exit()
    assert len(trace.named("good")) == 1
    assert len(trace.named("leak")) + sum(g.count for g in trace.gaps) == 300


def test_a_forked_child_adds_nothing(start):
    d = start()
    queue = d.queue("q")
    d.work(queue, "parent")
    assert d.fork(queue, 5, 5, 5, 0) == 0
    assert [[s.name for s in t.spans] for t in d.exit()] == [["parent"]]


def test_an_unwritable_folder_gets_one_line(start):
    d = start(DRVTRACE_DIR="/dev/null/folder")
    d.flood(d.queue("q"), 3, 10000, 1, 0)
    assert d.exit() == []
    assert d.stderr.count("\n") == 1 and "set DRVTRACE_DIR" in d.stderr


def test_a_full_disk_leaves_the_whole_run_readable(start):
    d = start()
    queue = d.queue("q")
    d.work(queue, "early")
    wait_for(d.files)
    resource.prlimit(d.process.pid, resource.RLIMIT_FSIZE, (20000, 20000))
    d.flood(queue, 1, 10000, 1, 0)
    wait_for(d.errors.read_text)
    (trace,) = d.exit()
    assert not trace.cut and "cut short" in d.stderr
