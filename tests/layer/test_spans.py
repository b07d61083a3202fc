"""One span for each execution, with none lost or invented."""

from collections import Counter
from itertools import pairwise

import pytest

BUFFER, SECONDARY, PASS = "Command buffer", "Secondary command buffer", "Render pass"


def counts(trace):
    return Counter(span.name for span in trace.spans)


def inside(inner, outer):
    return outer.start <= inner.start and inner.end <= outer.end


def assert_in_sequence(spans):
    assert all(span.duration > 0 for span in spans)
    assert all(first.end <= second.start for first, second in pairwise(spans))


def test_a_buffer_recorded_once_gives_a_span_for_each_submit(runner):
    trace = runner.trace("resubmit")
    assert counts(trace) == {"again": 1000, "recorded anew": 1, BUFFER: 1001}
    assert_in_sequence(trace.named("again"))
    assert not trace.gaps
    assert len(trace.flows) == 1001
    assert all(flow.slice.start <= flow.span.start for flow in trace.flows)
    waits = [s for s in trace.slices if s.name == "vkQueueWaitIdle"]
    late = [span.end - wait.end for span, wait in zip(trace.named(BUFFER), waits, strict=True)]
    assert max(late) < 1_000_000


def test_simultaneous_use_in_one_batch_and_across_submits(runner):
    trace = runner.trace("simultaneous")
    assert counts(trace) == {"at once": 30, "between": 10, BUFFER: 40}
    assert_in_sequence([span for span in trace.spans if span.name != BUFFER])


def test_secondaries(runner):
    trace = runner.trace("secondaries")
    assert counts(trace) == {BUFFER: 2, PASS: 2, SECONDARY: 10, "outside": 2, "inside": 4}
    assert all(any(inside(s, p) for p in trace.named(PASS)) for s in trace.named("inside"))
    untimed = [(gap.kind, gap.args["span"]) for gap in trace.gaps for _ in range(gap.count)]
    assert untimed == [("untimed", "twice")] * 4
    assert "4" in runner.result.stderr.split("'")[-1]


def test_labels_cross_buffers_and_submits(runner):
    trace = runner.trace("crossing_labels")
    buffers = trace.named(BUFFER)
    for name, first, last in [
        ("across buffers", 1, 2),
        ("across submits", 0, 3),
        ("on the queue", 0, 3),
    ]:
        (span,) = trace.named(name)
        assert span.start == buffers[first].start
        assert buffers[last].start < span.end <= buffers[last].end
    assert [span.duration for span in trace.named("empty")] == [0]
    assert trace.named('a "long" label\n%s \N{VIDEO GAME}' + "x" * 1000)


def test_a_stray_end_is_ignored(runner):
    assert counts(runner.trace("stray_end", validate=False)) == {BUFFER: 2, "after": 1}


def test_multiview(runner):
    trace = runner.trace("multiview")
    expected = {"one view": 2, "two views": 100, "three views": 100}
    assert counts(trace) == expected | {BUFFER: 2, PASS: 2, SECONDARY: 2}
    for name in ("two views", "three views"):
        assert all(any(inside(s, p) for p in trace.named(PASS)) for s in trace.named(name))


@pytest.mark.parametrize("scenario", ["suspended", "suspended_suffixed"])
def test_a_suspended_pass_is_one_span(runner, scenario):
    trace = runner.trace(scenario)
    assert counts(trace) == {BUFFER: 3, PASS: 1, "before": 1, "from the gap": 1, "resumed": 1}
    assert inside(trace.named("resumed")[0], trace.named(PASS)[0])
    assert not trace.gaps


def test_sixteen_recording_threads_share_one_track(runner):
    trace = runner.trace("threads")
    assert counts(trace) == {BUFFER: 48} | {f"thread {i}": 120 for i in range(16)}
    assert len(trace.queues) == 1


def test_200000_spans_in_one_buffer(runner):
    trace = runner.trace("many_spans", validate=False)
    assert counts(trace) == {BUFFER: 1, "small": 200_000}


@pytest.mark.parametrize("options, files", [((), 1), (("--per-submit",), 4)])
def test_a_wait_submitted_before_its_signal(runner, options, files):
    # In 1.3.239, synchronisation validation deadlocks any program that polls a fence on one thread
    # while another signals the semaphore behind it. Its other checks stay on, and all of 1.4's.
    runner.scenario("wait_before_signal", *options, VK_LAYER_ENABLES="")
    traces = runner.traces()
    assert len(traces) == files
    spans = [span for trace in traces for span in trace.named("held back")]
    first_submit = min(s.start for t in traces for s in t.slices if s.name == "vkQueueSubmit")
    assert len(spans) == 4
    assert all(span.end > first_submit + 190_000_000 for span in spans)


@pytest.mark.parametrize("quirk", [None, "transfer_only", "compute_only", "32_bits"])
def test_every_kind_of_queue(runner, quirk):
    trace = runner.trace("every_queue", "--detail", "command", quirk=quirk)
    queues = int(runner.result.stdout)
    assert len(trace.queues) == queues
    assert counts(trace) == {
        n: 20 * queues for n in (BUFFER, "vkCmdPipelineBarrier", "vkCmdCopyBuffer")
    }
    assert_in_sequence(trace.named("vkCmdCopyBuffer"))
    assert not trace.gaps


def test_a_device_that_only_transfers_is_reported(runner):
    trace = runner.trace("every_queue", quirk="transfer_device")
    assert not trace.spans
    assert {gap.reason for gap in trace.gaps} == {"a device that only transfers allows no queries"}


def test_a_queue_without_timestamps_is_reported(runner):
    trace = runner.trace("simultaneous", quirk="no_timestamps")
    assert not trace.spans
    assert sum(gap.count for gap in trace.gaps) == 80
    assert {gap.reason for gap in trace.gaps} == {"the queue family has no timestamps"}


def test_an_uncalibrated_clock_is_marked(runner):
    trace = runner.trace("simultaneous", quirk="no_calibration")
    assert any("not calibrated" in note for note in trace.notes)
    assert len(trace.flows) == 10
    assert all(0 <= flow.span.start - flow.slice.start < 5e9 for flow in trace.flows)


def test_pass_detail_shows_names_and_no_commands(runner):
    trace = runner.trace("commands")
    assert counts(trace) == {"scene": 1, "forward": 1}
    assert trace.named("forward")[0].args == {"width": "32", "height": "32"}
    assert "main queue" in trace.spans[0].queue
    assert {"vkCreateComputePipelines", "vkCreateGraphicsPipelines"} < {
        s.name for s in trace.slices
    }


def test_command_detail_shows_arguments_and_shares_timestamps(runner):
    trace = runner.trace("commands", "--detail", " Command ")
    commands = [span for span in trace.spans if span.name.startswith("vkCmd")]
    assert [span.name[5:] for span in commands] == [
        *["Dispatch", "PipelineBarrier"] * 2,
        *["CopyBuffer", "Draw", "Draw"],
    ]
    groups = {"groupCountX": "4", "groupCountY": "2", "groupCountZ": "1"}
    assert commands[0].args == groups | {"pipeline": "spin"}
    assert (commands[6].args["instanceCount"], commands[6].args["pipeline"]) == ("2", "cover")
    assert all(a.end == b.start for a, b in [*pairwise(commands[:5]), commands[5:]])


def test_spans_enclose_the_applications_own_queries(runner):
    trace = runner.trace("own_queries")
    own = [int(line) for line in runner.result.stdout.split()]
    ratios = [s.duration / ns for s, ns in zip(trace.named("measured"), own, strict=True)]
    print("span / own queries:", ratios)
    assert min(ratios) == pytest.approx(1, rel=0.01)


def test_the_validation_layer_is_watching(any_runner):
    with pytest.raises(AssertionError) as complaint:
        any_runner.scenario("mistakes", quirk="transfer_only")
    assert "SYNC-HAZARD-WRITE-AFTER-WRITE" in str(complaint.value)
    assert "vkCmdResetQueryPool-commandBuffer-cmdpool" in str(complaint.value)
