"""When the layer captures, and that the application does not notice."""

import json
import signal

import pytest
from layer_runner import BUILD, DRVTRACE, SCENARIO
from waiting import wait_for


def labels(trace):
    return [span.name for span in trace.spans if span.name != "Command buffer"]


def finish(process):
    _, errors = process.communicate("", timeout=60)
    assert process.returncode == 0, errors
    return errors


def seen(result):
    return dict(line.split(" ", 1) for line in result.stdout.splitlines())


def test_with_no_mode_the_application_gets_the_drivers_own_functions(runner):
    alone = seen(runner.run(SCENARIO, "what_it_sees", validate=False))
    loaded = runner.run(
        SCENARIO,
        "what_it_sees",
        validate=False,
        DRVTRACE="1",
        XDG_DATA_DIRS=f"{BUILD}/src/layer",
        VK_LOADER_DEBUG="layer",
    )
    assert "VK_LAYER_DRVTRACE_trace" in loaded.stderr
    assert seen(loaded) == alone
    assert alone["threads"] == "0"


def test_pass_detail_leaves_draws_and_absent_commands_alone(runner):
    alone = seen(runner.run(SCENARIO, "what_it_sees", validate=False))
    traced = seen(runner.scenario("what_it_sees", validate=False))
    for name in ("vkCmdDraw", "vkCmdTraceRaysKHR", "vkNoSuchCommand"):
        assert traced[name] == alone[name]
    assert traced["vkQueueSubmit"] == "libVkLayer_drvtrace.so"
    assert traced["modes"] == "perfetto"


def test_a_device_that_did_nothing_writes_nothing(runner):
    assert "saved" not in runner.scenario("nothing").stderr
    assert not runner.traces()


def test_exit_with_nothing_destroyed(runner):
    assert labels(runner.trace("exit_with_nothing_destroyed")) == ["last"]
    assert runner.result.stderr.count("Perfetto capture saved to") == 1


def test_fork(runner):
    assert labels(runner.trace("fork", validate=False)) == ["before", "after"]
    assert runner.result.stderr.count("saved to") == 1


def test_two_devices_give_two_files(runner):
    runner.scenario("two_devices")
    assert sorted(labels(trace) for trace in runner.traces()) == [["first"], ["second"]]


@pytest.mark.parametrize(
    "options, frames",
    [
        (("--frame", "0"), [0]),
        (("--frame", "3"), [3]),
        (("--frame", "2", "--frames", "3"), [2, 3, 4]),
    ],
)
def test_amd_labels_make_frames(runner, options, frames):
    trace = runner.trace("amd_frames", *options)
    assert labels(trace) == [f"frame {frame}" for frame in frames for _ in range(2)]


def test_frame_boundaries_make_frames(any_runner):
    trace = any_runner.trace("frame_boundaries", "--frame", "3", validate=False)
    assert labels(trace) == ["frame 3"] * 2


def test_a_frame_that_is_never_reached(any_runner):
    errors = any_runner.scenario("amd_frames", "--frame", "99").stderr
    assert errors.count("drvtrace:") == 1
    assert "never reached" in errors
    assert not any_runner.traces()


def test_the_trigger_file_in_a_program_that_never_presents(runner):
    command = runner.under_layer(
        SCENARIO, "until_told", options=("--trigger", "go", "--frames", "5")
    )
    process = runner.start(*command)
    assert process.stdout.readline().startswith("ready")
    for captures in (1, 2):
        (runner.folder / "go").touch()
        wait_for(lambda n=captures: len(runner.traces()) == n)
        assert not (runner.folder / "go").exists()
    assert finish(process).count("saved to") == 2
    assert [labels(trace) for trace in runner.traces()] == [["step"] * 5] * 2


def test_remote_capture_of_a_running_program(any_runner):
    process = any_runner.start(
        *any_runner.under_layer(SCENARIO, "until_told", options=("--trigger", "go"))
    )
    pid = process.stdout.readline().split()[1]
    path = any_runner.run(DRVTRACE, "capture", pid, "--frames", "3").stdout.strip()
    finish(process)
    assert [str(file) for file in any_runner.folder.glob("*.pftrace")] == [path]
    assert labels(any_runner.traces()[0]) == ["step"] * 3


def test_wait_holds_the_program_for_its_first_frame(any_runner):
    process = any_runner.start(*any_runner.under_layer(SCENARIO, "amd_frames", options=("--wait",)))
    waiting = next(line for line in process.stderr if "waiting for" in line)
    any_runner.run(DRVTRACE, *waiting.split("`")[1].split()[1:])
    finish(process)
    assert [labels(trace) for trace in any_runner.traces()] == [["frame 0"] * 2]


def test_a_killed_run_leaves_a_file_that_loads(any_runner):
    command = any_runner.under_layer(SCENARIO, "until_told")
    process = any_runner.start(*command)
    process.stdout.readline()
    wait_for(lambda: any(trace.spans for trace in any_runner.traces()))
    process.send_signal(signal.SIGTERM)
    assert process.wait(60) == -signal.SIGTERM
    assert "step" in labels(any_runner.traces()[0])


def test_a_lost_device_saves_the_recorder_and_reaches_the_application(any_runner):
    trace = any_runner.trace("lost_device", "--recorder", "10", validate=False, quirk="lost")
    assert any_runner.result.stdout.split() == ["-4"]
    assert labels(trace) == ["fine"]
    assert trace.last_finished
    assert trace.first_unfinished


def test_instances_and_devices_come_and_go_while_triggers_fire(any_runner):
    result = any_runner.scenario(
        "churn", "--trace", "rmv,perfetto", "--trigger", "trigger", validate=False
    )
    assert "drvtrace:" not in result.stderr
    assert all(labels(trace) == ["churn"] for trace in any_runner.traces())
    assert list(any_runner.folder.glob("*.rmv"))


def test_tracepoints_print_with_no_mode(any_runner):
    any_runner.run(
        SCENARIO,
        "commands",
        DRVTRACE="1",
        DRVTRACE_DETAIL="command",
        XDG_DATA_DIRS=f"{BUILD}/src/layer:/usr/share",
        MESA_GPU_TRACES="print_json",
        MESA_GPU_TRACEFILE="events%i.json",
    )
    (frame,) = json.loads((any_runner.folder / "events0.json").read_text())
    assert list(frame) == ["frame", "batches"]
    events = frame["batches"][0]["events"]
    assert events[0]["event"] == "vk_begin_command_buffer"
    assert events[1]["params"] == {
        "args": "vkCmdDispatch(groupCountX=4 groupCountY=2 groupCountZ=1)",
        "pipeline": "spin",
    }
    assert int(events[-1]["time_ns"]) > int(events[0]["time_ns"])
    assert not any_runner.traces()


@pytest.mark.parametrize(
    "options, cause",
    [
        (("--trace", "perfeto"), "the modes are rmv, rgp, perfetto and tracy"),
        (("--trace", "rgp"), "only an AMD driver"),
        (("--detail", "draw"), "pass or command"),
        (("--frames", "3x"), "a whole number"),
        (("--trace", "rmv,perfetto", "--out", "/proc/none"), "set DRVTRACE_DIR"),
        (("--trigger", "/proc/version"), "cannot be removed"),
        (("--config", "missing.json"), "No such file"),
    ],
)
def test_bad_input_gets_one_line_and_the_program_runs_on(any_runner, options, cause):
    errors = any_runner.scenario("two_devices", *options).stderr
    (line,) = [line for line in errors.splitlines() if line.startswith("drvtrace:")]
    assert cause in line


def test_the_renderop_controller_is_refused_rather_than_left_waiting(any_runner):
    (any_runner.folder / "ops.json").write_text('{"controller": {"name": "renderop"}}')
    errors = any_runner.scenario("amd_frames", "--config", "ops.json").stderr
    (line,) = [line for line in errors.splitlines() if line.startswith("drvtrace:")]
    assert "controller.name is renderop, which needs a driver" in line
