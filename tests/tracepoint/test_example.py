"""docs/examples/tracepoints does what its comment says."""

import os
import subprocess
from pathlib import Path

import pftrace

PROGRAM = Path(os.environ["TEST_BUILD_DIR"]) / "docs/examples/tracepoints/timeline"


def run(folder, **variables):
    env = {"DRVTRACE_DIR": str(folder)} | variables
    return subprocess.run(
        [PROGRAM], env=env, capture_output=True, text=True, check=True, timeout=60
    )


def test_timeline(tmp_path):
    run(tmp_path, MESA_VK_TRACE="perfetto")
    (path,) = tmp_path.iterdir()
    spans = [(span.queue, span.name, span.args) for span in pftrace.load(path).spans]
    assert spans == [("Graphics", "draw", {"vertices": "36"})] * 3


def test_text(tmp_path):
    assert run(tmp_path, MESA_GPU_TRACES="print").stdout.count("end_draw: vertices=36, \n") == 3


def test_off(tmp_path):
    done = run(tmp_path)
    assert (done.stdout, done.stderr, list(tmp_path.iterdir())) == ("", "", [])
