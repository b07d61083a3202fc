"""Intel's tracepoints, from the calls to text and to Perfetto's render stages."""

import json
import os
import subprocess
from pathlib import Path

import pftrace
import pytest

PROGRAM = Path(os.environ["TEST_BUILD_DIR"]) / "tests/intel/tracepoints/intel_driver"
STEP_NS = 10_000
# xe is built only where the kernel's headers have it.
KERNELS = os.environ.get("TEST_INTEL_KERNELS", "i915").split()


def run(folder, kernel="i915", order="before", hertz=0, **variables):
    env = {k: v for k, v in os.environ.items() if not k.startswith(("MESA_", "DRVTRACE", "INTEL_"))}
    env |= {"DRVTRACE_DIR": str(folder)} | variables
    done = subprocess.run(
        [PROGRAM, kernel, order, str(hertz)], env=env, capture_output=True, text=True, timeout=60
    )
    assert done.returncode == 0, done.stderr
    return done


def events(folder, traces="print_json", **variables):
    (frame,) = json.loads(run(folder, MESA_GPU_TRACES=traces, **variables).stdout)
    return [(e["event"], e["params"]) for batch in frame["batches"] for e in batch["events"]]


def timeline(folder, *args, **variables):
    done = run(folder, *args, MESA_VK_TRACE="perfetto", **variables)
    (path,) = folder.glob("*.pftrace")
    return pftrace.load(path), int(done.stderr.split()[0])


def test_forty_pairs_are_on_by_default_and_stall_is_the_other(tmp_path):
    default = {name for name, _ in events(tmp_path)}
    every = {name for name, _ in events(tmp_path, INTEL_GPU_TRACEPOINT="+stall")}
    assert len(default) == 80
    assert every - default == {"intel_begin_stall", "intel_end_stall"}


def test_arguments(tmp_path):
    params = dict(events(tmp_path, "print_json,indirects"))
    assert params["intel_end_draw"] == {"count": "3", "vs_hash": "0xabc", "fs_hash": "0"}
    assert params["intel_end_compute_indirect"] == {"size": "4x5x6", "cs_hash": "0x4"}
    assert params["intel_end_draw_mesh_indirect_count"] == {"draw_count": "4"}
    assert params["intel_end_queue_annotation"] == {"str": "level"}
    assert list(params["intel_end_blorp"].values()) == [
        *("HIZ_CLEAR", "64", "32", "1", "render", "R8_UNORM", "199", "1")
    ]


def test_stall_flags_and_reasons(tmp_path):
    _, some, _, every = events(tmp_path, INTEL_GPU_TRACEPOINT="-all,stall")
    assert some[1] == {"unstructured": "+rt_flush+cs_stall : a; b"}
    assert every[1]["unstructured"] == (
        "+depth_flush+dc_flush+hdc_flush+rt_flush+tile_flush+state_inval+const_inval+vf_inval"
        "+tex_inval+ic_inval+pb_stall+depth_stall+cs_stall+udp_flush+pss_stall+eop+ccs_flush"
        " : unknown"
    )


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("order", ["before", "after"])
def test_render_stages(tmp_path, kernel, order):
    trace, gpu_start = timeline(
        tmp_path, kernel, order, INTEL_GPU_TRACEPOINT="all", MESA_GPU_TRACES="indirects"
    )
    assert trace.queues == {"render0": "Fake Arc", "compute0": "Fake Arc"}
    assert (len(trace.spans), len({span.name for span in trace.spans})) == (43, 41)
    assert (trace.notes, trace.gaps, len(trace.slices)) == ([], [], 3)

    (frame,), (label,) = trace.named("frame"), trace.named('"shadows"')
    (render_pass,), (draw,) = trace.named("render_pass"), trace.named("draw")
    assert frame.start == pytest.approx(gpu_start, abs=20 * STEP_NS)
    assert draw.start - frame.start == pytest.approx(5 * STEP_NS, rel=0.02)
    assert draw.duration == pytest.approx(STEP_NS, rel=0.02)
    assert label.start < render_pass.start < draw.start < draw.end < label.end < render_pass.end
    assert trace.named("as_morton_sort")[0].duration == 0

    first, second = trace.named("cmd_buffer")
    assert (first.command_buffer, first.queue, second.queue) == (0xC0, "render0", "compute0")
    assert first.args == {"level": "0", "command_buffer_debug_name": "main pass"}
    assert second.args == {"level": "1"}
    assert frame.end > trace.named("level")[0].end > second.end
    assert trace.named("compute_indirect")[0].args["size"] == "4x5x6"
    stall = trace.named("stall")[0].args
    assert (stall["flags"], stall["reason3"]) == ("0x1008", "b")
    assert stall["text"] == "+rt_flush+cs_stall : a; b"


def test_another_kernel_driver_gets_no_ioctls_and_an_estimated_clock(tmp_path):
    trace, _ = timeline(tmp_path, "virtio_gpu", "before", 19_200_000)
    assert trace.named("draw")[0].duration == pytest.approx(STEP_NS, rel=0.02)
    assert "estimated" in trace.notes[0]


def test_no_frequency_gives_one_message_and_no_wrong_times(tmp_path):
    done = run(tmp_path, "virtio_gpu", MESA_VK_TRACE="perfetto")
    assert done.stderr.count("no timestamp frequency") == 1
    assert not any(pftrace.load(path).spans for path in tmp_path.glob("*.pftrace"))
