"""The layer's memory traces, against the application's own count.

If TEST_RMV_CONSUMER names a command, it must also accept each file.
"""

import json
import os
import subprocess
from collections import Counter

import pytest
from layer_runner import BUILD, DRVTRACE, Runner, backports, manifest, tool

APP = BUILD / "tests/layer/memory/memory_app"
MOCK = {"TEST_LAYERS": "VK_LAYER_TEST_mock", "VK_ADD_LAYER_PATH": str(APP.parent)}
MOCKS_OWN = [8192, 12288, 20480, 28672, 32768, 65536]


def trace(runner, *command, modes="rmv", **settings):
    result = runner.run(DRVTRACE, "run", "--quiet", "--trace", modes, "--", *command, **settings)
    paths = sorted(runner.folder.glob("*.rmv"))
    for path in paths if "TEST_RMV_CONSUMER" in os.environ else []:
        subprocess.run([*os.environ["TEST_RMV_CONSUMER"].split(), path], check=True)
    return result, [report(path) for path in paths]


def report(path):
    return json.loads(subprocess.check_output([DRVTRACE, "report", "--json", path]))


def by_name(rows):
    return {row["name"]: row for row in rows}


def starting(prefix, names):
    return {name for name in names if name.startswith(prefix)}


def check_count(result, saved):
    lines = [line.split() for line in result.stdout.splitlines()]
    counted = [(line[1], line[2], int(line[3])) for line in lines if line[0] == "resource"]
    unsized = {name for name, _, size in counted if size == -1}
    assert set(counted) == {
        (each["name"], each["type"], -1 if each["name"] in unsized else each["size"])
        for each in saved["resources"]
    }
    assert sum(each["name"] not in unsized for each in saved["resources"]) == sum(
        name not in unsized for name, _, _ in counted
    )
    found = by_name(saved["resources"])

    own = [each for each in saved["allocations"] if each["owner"] == "application"]
    assert Counter((each["heap"] == "none", each["size"]) for each in own) == Counter(
        (line[0] == "sparse", -(-int(line[1]) // 4096) * 4096)
        for line in lines
        if line[0] in ("allocation", "sparse")
    )
    assert {each["name"] for each in own if each["imported"]} == starting("imported", found)
    aliased = {"aliased-1", "aliased-2", "storage", "structure", "maps", "micromap"} & found.keys()
    assert {name for name in found if found[name]["aliased"]} == aliased
    return found, by_name(own)


def test_a_capture_equals_the_applications_count(runner):
    result, (saved,) = trace(runner, APP, MESA_VK_TRACE_FRAME="1")
    _, allocations = check_count(result, saved)
    assert saved["submits"] == 1
    assert [each["name"] for each in saved["snapshots"]] == ["all alive", "Capture"]
    assert {name for name, each in allocations.items() if each["resident"]} == (
        starting("resident", allocations)
    )


@pytest.mark.skipif("TEST_ICD" in os.environ, reason="runs a driver of its own")
def test_the_newer_lavapipe_runs_the_rarer_hooks(tmp_path):
    runner = Runner("backported lavapipe", tmp_path)
    result, (saved,) = trace(runner, APP, MESA_VK_TRACE_FRAME="1")
    found, _ = check_count(result, saved)
    assert {"sparse", "sparse-opaque", "sparse-tiled", "imported-fd", "structure"} <= found.keys()
    assert sum(each["name"] == "deferred" for each in saved["resources"]) == 2


def test_a_run_past_the_cap_does_too(runner):
    variables = {"MESA_VK_TRACE_FRAME": "1", "DRVTRACE_HISTORY": "64K"}
    result, (saved,) = trace(runner, APP, "20000", validate=False, **variables)
    _, allocations = check_count(result, saved)
    assert "history starts" in result.stderr and saved["tokens"] < 10_000
    assert {name for name, each in allocations.items() if each["cpu_mapped"]} == (
        {"mapped", "mapped-2"} & allocations.keys()
    )


def test_the_whole_run_ends_empty(runner):
    _, (saved,) = trace(runner, APP, modes="rmv,perfetto")
    assert not saved["resources"]
    assert all(each["owner"] == "driver" for each in saved["allocations"])
    assert by_name(saved["names"])["pool"]["peak"] == 4 << 20


def test_a_failed_allocation_saves_a_capture(runner):
    result, saved = trace(runner, APP, "0", "fail", validate=False, quirk="no_overcommit")
    (failure,) = [each for each in saved if "Out of memory" in by_name(each["snapshots"])]
    assert len(saved) == 2
    check_count(result, failure)
    assert "largest owners: 'pool' memory (4.0 MiB)" in result.stderr


# The capture of a submit begins and ends between two ticks, and the mock allocates during it.
@pytest.mark.parametrize("variables", [{}, {"MESA_VK_TRACE_PER_SUBMIT": "1"}])
def test_heaps_are_counters_without_rmv(any_runner, variables):
    result, saved = trace(any_runner, APP, modes="perfetto", **MOCK, **variables)
    (timeline,) = any_runner.traces()
    lines = [line.split() for line in result.stdout.splitlines()]
    peaks = [max(value for _, value in samples) for samples in timeline.counters.values()]
    assert not saved
    assert sum(peaks) == sum(MOCKS_OWN) + sum(int(x[1]) for x in lines if x[0] == "allocation")


def test_a_memory_report_adds_the_drivers_own(any_runner):
    result, (saved,) = trace(any_runner, APP, MESA_VK_TRACE_FRAME="1", **MOCK)
    found, _ = check_count(result, saved)
    assert found["descriptors"]["size"] == 8192
    assert sorted(a["size"] for a in saved["allocations"] if a["owner"] == "driver") == MOCKS_OWN


def test_mocked_objects_have_their_memory(any_runner):
    result, (saved,) = trace(any_runner, APP, MESA_VK_TRACE_FRAME="1", **MOCK)
    found, _ = check_count(result, saved)

    def ranges(name, base):
        start = int(found[base]["address"], 16)
        parts = [each for each in saved["resources"] if each["name"] == name]
        return sorted((int(each["address"], 16) - start, each["size"]) for each in parts)

    assert ranges("micromap", "maps") == [(256, 512)]
    assert ranges("session", "codec") == [(0, 4096), (65536, 8192), (131072, 16384)]
    assert sorted(size for _, size in ranges("deferred", "pool")) == [12288, 20480, 28672]


def test_mocked_objects_end_with_their_memory(any_runner):
    _, (saved,) = trace(any_runner, APP, **MOCK)
    assert not saved["resources"]
    assert sorted(each["size"] for each in saved["allocations"]) == [32768, 65536]


@pytest.mark.skipif("TEST_ICD" in os.environ, reason="runs a driver of its own")
def test_an_address_report_adds_real_addresses(any_runner):
    icd = str(manifest(backports(), "icd.d/radeon_icd"))
    (shim,) = backports().glob("usr/lib/*/libamdgpu_noop_drm_shim.so")
    shimmed = ["env", f"LD_PRELOAD={shim}", f"LD_LIBRARY_PATH={shim.parent}", APP]
    variables = {"VK_ICD_FILENAMES": icd, "VK_DRIVER_FILES": icd, "AMDGPU_GPU_ID": "navi21"}
    result, (saved,) = trace(
        any_runner, *shimmed, validate=False, MESA_VK_TRACE_FRAME="1", **variables
    )
    found, allocations = check_count(result, saved)
    # RADV's addresses are in the upper half, and invented ones in the lower.
    assert int(allocations["pool"]["address"], 16) >= 1 << 47
    assert found["descriptors"]["size"] and found["queries"]["size"]


def test_validation_still_speaks_under_the_layer(any_runner):
    # It falls silent when it sees a messenger, and an allocation this large breaks a rule.
    command = [DRVTRACE, "run", "--quiet", "--", APP, "0", "fail"]
    output, _ = any_runner.start(*command).communicate(timeout=120)
    assert "VUID-vkAllocateMemory" in output


def test_vkcube_lists_its_images_and_buffers(any_runner):
    command = [tool("xvfb-run"), "-a", tool("vkcube"), "--c", "5"]
    _, (saved,) = trace(any_runner, *command, validate=False, MESA_VK_TRACE_FRAME="3")
    images = Counter(each["name"] for each in saved["resources"] if each["type"] == "image")
    buffers = [each for each in saved["resources"] if each["type"] == "buffer"]
    assert images[None] == 2 and images["Swapchain image"] >= 2 and buffers
    assert saved["presents"] == 3
