"""Programs that we did not write behave the same with and without the layer."""

import os
import re
import subprocess
import time
from collections import Counter

import pytest
from layer_runner import DRVTRACE, VALIDATION, backports, manifest, tool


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


def capture_vkcube(runner, display, trigger):
    """Calls `trigger` until a running vkcube has saved both files, and returns the timeline."""
    command = traced(tool("vkcube"), options=("--trace", "rmv,perfetto", "--trigger", "trig"))
    process = runner.start(*command, DISPLAY=display, VK_INSTANCE_LAYERS=VALIDATION)
    deadline = time.monotonic() + 60
    try:
        while not list(runner.folder.glob("*.pftrace")):
            assert time.monotonic() < deadline and process.poll() is None
            time.sleep(1)
            trigger()
            time.sleep(0.5)
    finally:
        process.terminate()
    output, errors = process.communicate()
    assert "VUID" not in output + errors
    timeline = sorted(runner.folder.glob("*.pftrace"))[-1]
    assert f"Perfetto capture saved to '{timeline}'" in errors
    assert f"RMV capture saved to '{timeline.with_suffix('.rmv')}'" in errors
    return runner.traces()[-1]


def test_the_main_job(runner, display):
    trace = capture_vkcube(runner, display, (runner.folder / "trig").touch)
    assert names(trace)["Render pass"] == 1
    assert len(trace.frames) == 1


def test_f1(any_runner, display):
    press = [tool("xdotool"), "keydown", "F1", "sleep", "0.2", "keyup", "F1"]
    trace = capture_vkcube(any_runner, display, lambda: any_runner.run(*press, DISPLAY=display))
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
    folder = any_runner.folder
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
        replay = [
            tool("gfxrecon-replay"),
            "--screenshot-all",
            "--screenshot-dir",
            name,
            "cube.gfxr",
        ]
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
    process = any_runner.start(
        *traced(*on_shim, options=("--trace", "rgp,perfetto", "--trigger", "trig")),
        DISPLAY=display,
        VK_ICD_FILENAMES=icd,
        VK_DRIVER_FILES=icd,
        LD_LIBRARY_PATH=str(libraries),
        MESA_VK_WSI_DEBUG="sw,linear",
        RADV_THREAD_TRACE_CACHE_COUNTERS="0",
    )
    try:
        time.sleep(3)
        (any_runner.folder / "trig").touch()
        deadline = time.monotonic() + 60
        while not any_runner.traces() or (any_runner.folder / "trig").exists():
            assert time.monotonic() < deadline and process.poll() is None
            time.sleep(0.05)
        time.sleep(3)
    finally:
        process.terminate()
        lines = process.communicate()[1].splitlines()
    saved = [line for line in lines if "capture saved to" in line]
    for line in saved:
        os.remove(line.split("'")[1])
    assert sorted(line.split()[0] for line in saved) == ["Perfetto", "RGP"], lines
