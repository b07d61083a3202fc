"""What logging a buffer adds: RADV's own logger, our C API and our layer, on the DRM shim."""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

PROGRAM, FAKE_FTRACE, DRVTRACE = (str(Path(path).resolve()) for path in sys.argv[1:])
SKIPPED = 77


def make_ftrace_instance(folder):
    event = "events/amdgpu/amdgpu_vm_update_ptes"
    pipes = [f"per_cpu/cpu{cpu}/trace_pipe_raw" for cpu in range(os.cpu_count())]
    for name in ["trace_clock", f"{event}/enable", f"{event}/id", *pipes]:
        path = folder / "amd_rmv" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("1" if name.endswith("/id") else "")


def measure(mesa, folder, side, *args):
    (shim,) = mesa.glob("usr/lib/*/libamdgpu_noop_drm_shim.so")
    env = {
        "VK_ICD_FILENAMES": str(next(mesa.glob("usr/share/vulkan/icd.d/radeon_icd*.json"))),
        "LD_LIBRARY_PATH": str(shim.parent),
        "AMDGPU_GPU_ID": "navi21",
        "NODEVICE_SELECT": "1",
        "MESA_VK_TRACE": "rmv" if side in ("RADV", "layer") else "",
        "MESA_VK_TRACE_TRIGGER": "trigger",
    }
    command = ["env", f"LD_PRELOAD={FAKE_FTRACE} {shim}", PROGRAM, *map(str, args)]
    if side == "layer":
        command = [DRVTRACE, "run", "--", *command]
    if side == "C API":
        command.append("api")
    result = subprocess.run(
        command, env=env, cwd=folder, capture_output=True, text=True, check=True
    )
    assert ("Enabled Memory Trace" in result.stderr) == (side == "RADV"), result.stderr
    return [float(figure) for figure in result.stdout.split()]


def compare(mesa, folder, threads, alive, count):
    sides = ["untraced", "RADV", "C API", "layer"]
    turns = [
        [measure(mesa, folder, side, threads, alive, count) for side in sides] for _ in range(7)
    ]
    bare, *traced = (
        [statistics.median(figures) for figures in zip(*runs, strict=True)]
        for runs in zip(*turns, strict=True)
    )
    added = [[ours - base for ours, base in zip(row, bare, strict=True)] for row in traced]
    print(f"{threads} x {count} buffers, {alive} alive: added to the thread, the process, memory")
    for side, row in zip(sides[1:], added, strict=True):
        cells = zip(row, ("ns", "ns", "B"), added[0], strict=True)
        print(
            f"{side:>8}",
            *(f"{ours:6.0f} {unit} ({peer / ours:4.1f}x)" for ours, unit, peer in cells),
        )


def main():
    if "TEST_MESA_DIR" not in os.environ:
        print("needs TEST_MESA_DIR: see scripts/backports")
        sys.exit(SKIPPED)
    with tempfile.TemporaryDirectory() as folder:
        make_ftrace_instance(Path(folder))
        # The longer run outgrows the history, so it pays for every record being worked off.
        for count in (400_000, 4_000_000):
            for threads, alive in ((1, 0), (1, 100_000), (2, 0)):
                compare(Path(os.environ["TEST_MESA_DIR"]), folder, threads, alive, count // threads)


if __name__ == "__main__":
    main()
