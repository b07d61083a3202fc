import os
import subprocess
from pathlib import Path

from test_rmv_report import report, sizes

EXAMPLE = Path(os.environ["TEST_BUILD_DIR"]) / "docs/examples/memory/memory_example"


def run_example(folder, **variables):
    subprocess.run([EXAMPLE], env={"DRVTRACE_DIR": str(folder), **variables}, check=True)
    return list(folder.iterdir())


def test_it_writes_nothing_when_off(tmp_path):
    assert not run_example(tmp_path)


def test_the_whole_run_has_its_peak(tmp_path):
    (path,) = run_example(tmp_path, MESA_VK_TRACE="rmv")
    result = report(path)
    assert (result["peak"], result["final"], result["presents"]) == (1 << 20, 0, 1)


def test_a_frame_has_its_buffer(tmp_path):
    (path,) = run_example(tmp_path, MESA_VK_TRACE="rmv", MESA_VK_TRACE_FRAME="1")
    assert sizes(path) == {"vertices": 65536}
