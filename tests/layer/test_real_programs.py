"""Programs that we did not write behave the same with and without the layer."""

import os
import re
import subprocess
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import pftrace
import pytest
from layer_runner import DRVTRACE, VALIDATION, backports, manifest, tool
from waiting import wait_for


@pytest.fixture(scope="module")
def display():
    read, write = os.pipe()
    server = subprocess.Popen(
        [tool("Xvfb"), "-displayfd", str(write), "-nolisten", "tcp", "-noreset"], pass_fds=[write]
    )
    os.close(write)
    with os.fdopen(read) as number:
        yield ":" + number.readline().strip()
    server.terminate()
    server.wait()


def traced(*command, options=()):
    return [DRVTRACE, "run", "--quiet", *options, "--", *command]


def names(trace):
    return Counter(span.name for span in trace.spans)


@contextmanager
def running(runner, *command, **settings):
    """Gives a function that returns what the command has printed so far."""
    log = runner.folder / "output"
    with log.open("w") as output:
        process = runner.start(*command, output=output, **settings)
    try:
        yield log.read_text
    finally:
        process.terminate()
        process.communicate()


def saved(output):
    return re.findall(r"(\w+) capture saved to '(.*)'", output)


def capture_vkcube(runner, display, trigger):
    """Calls `trigger` until a running vkcube has saved both files, and returns the timeline."""
    command = traced(tool("vkcube"), options=("--trace", "rmv,perfetto", "--trigger", "trig"))

    def paired():
        files = saved(output())
        timelines = [Path(path) for kind, path in files if kind == "Perfetto"]
        return [path for path in timelines if ("RMV", str(path.with_suffix(".rmv"))) in files]

    with running(runner, *command, DISPLAY=display, VK_INSTANCE_LAYERS=VALIDATION) as output:
        # The first trigger may be there before vkcube is.
        wait_for(lambda: len(paired()) > 1 or trigger(), pause=1)
    assert "VUID" not in output()
    return pftrace.load(paired()[1])


def test_the_main_job(runner, display):
    trace = capture_vkcube(runner, display, (runner.folder / "trig").touch)
    assert names(trace)["Render pass"] == 1
    assert len(trace.frames) == 1


def test_f1(any_runner, display):
    press = [tool("xdotool"), "keydown", "F1", "sleep", "0.2", "keyup", "F1"]

    def trigger():
        any_runner.run(*press, DISPLAY=display)

    trace = capture_vkcube(any_runner, display, trigger)
    assert names(trace)["Render pass"] == 1


def test_vkcube_for_a_whole_run(runner, display):
    command = traced(tool("vkcube"), "--c", "30", options=("--detail", "command"))
    runner.run(*command, DISPLAY=display, VK_INSTANCE_LAYERS=VALIDATION)
    (trace,) = runner.traces()
    assert (names(trace)["Render pass"], names(trace)["vkCmdDraw"], len(trace.frames)) == (
        30,
        30,
        30,
    )
    assert not trace.gaps


def test_vulkaninfo_says_the_same(runner):
    def device_part(*command):
        text = runner.run(*command, DISPLAY="").stdout.split("Device Properties and Extensions")[1]
        # Lavapipe's budget and usage are the whole machine's.
        return re.sub(r"(budget|usage) += .*", "", text)

    assert device_part(*traced(tool("vulkaninfo"))) == device_part("vulkaninfo")


def test_a_replay_draws_the_same_pictures(any_runner, display):
    folder, replayer = any_runner.folder, tool("gfxrecon-replay")
    any_runner.run(
        *[tool("vkcube"), "--c", "6"],
        DISPLAY=display,
        VK_INSTANCE_LAYERS="VK_LAYER_LUNARG_gfxreconstruct",
        GFXRECON_CAPTURE_FILE="cube.gfxr",
        GFXRECON_CAPTURE_FILE_TIMESTAMP="false",
    )
    pictures = []
    for name, wrap in (("alone", lambda *command: command), ("traced", traced)):
        (folder / name).mkdir()
        replay = [replayer, "--screenshot-all", "--screenshot-dir", name, "cube.gfxr"]
        any_runner.run(*wrap(*replay), DISPLAY=display)
        pictures.append([path.read_bytes() for path in sorted((folder / name).iterdir())])
    assert len(set(pictures[0])) == 6
    assert pictures[0] == pictures[1]
    assert names(any_runner.traces()[0])["Render pass"] == 6


def test_on_radv_one_trigger_gives_its_rgp_and_our_timeline(any_runner, display):
    (libraries,) = {path.parent for path in backports().glob("usr/lib/*/libvulkan_radeon.so")}
    icd = str(manifest(backports(), "icd.d/radeon_icd"))
    shim = {"LD_PRELOAD": f"{libraries}/libamdgpu_noop_drm_shim.so", "AMDGPU_GPU_ID": "navi21"}
    # Only vkcube may have the shim: it takes over each process's file calls.
    on_shim = ["env", *(f"{key}={value}" for key, value in shim.items()), tool("vkcube")]
    with running(
        any_runner,
        *traced(*on_shim, options=("--trace", "rgp,perfetto", "--trigger", "trig")),
        DISPLAY=display,
        VK_ICD_FILENAMES=icd,
        VK_DRIVER_FILES=icd,
        LD_LIBRARY_PATH=str(libraries),
        MESA_VK_WSI_DEBUG="sw,linear",
        RADV_THREAD_TRACE_CACHE_COUNTERS="0",
        MESA_GPU_TRACES="print_csv",
    ) as output:
        # RADV looks for the trigger only when it presents. These rows start with their frame.
        wait_for(lambda: re.search(r"^2,", output(), re.MULTILINE))
        (any_runner.folder / "trig").touch()
        wait_for(lambda: len(saved(output())) >= 2)
        time.sleep(3)  # for any second copy
    files = saved(output())
    for _, path in files:
        os.remove(path)
    assert sorted(kind for kind, _ in files) == ["Perfetto", "RGP"]
