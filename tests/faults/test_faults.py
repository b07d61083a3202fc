"""The application runs on, and every file that exists is whole, whatever fails."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pftrace
import pytest

BUILD = Path(os.environ["TEST_BUILD_DIR"])
WHEN = {"whole run": {}, "triggered": {"MESA_VK_TRACE_FRAME": "1"}}


def run(folder, when, *args):
    env = os.environ | {"MESA_VK_TRACE": "rmv,perfetto", "DRVTRACE_DIR": str(folder)} | WHEN[when]
    if args[0] == "malloc" and args[1]:
        # A trace that cannot be queued is leaked on purpose, since the GPU may still write to it.
        env["ASAN_OPTIONS"] = env.get("ASAN_OPTIONS", "") + ":detect_leaks=0"
    command = [BUILD / "tests/faults/faulty_host", *map(str, args)]
    result = subprocess.run(command, env=env, capture_output=True, text=True, timeout=40)
    assert result.returncode == 0, (args, result.stderr)
    return result


def check_files(folder, result):
    earlier = [Path(line.split("'")[1]) for line in result.stderr.splitlines()[:2]]
    (timeline,) = [path for path in earlier if path.suffix == ".pftrace"]
    assert pftrace.load(timeline).named("zone")
    for path in sorted(folder.iterdir()):
        if path.suffix == ".pftrace":
            assert not pftrace.load(path).cut
        else:
            report = [BUILD / "src/tools/drvtrace", "report", path]
            assert (
                "cut"
                not in subprocess.run(
                    report, capture_output=True, text=True, check=True
                ).stdout.split()
            )
        path.unlink()


@pytest.mark.parametrize("when", WHEN)
@pytest.mark.parametrize(
    "kind, lasting", [("malloc", 0), ("malloc", 1), ("write", 0), ("write", 1)]
)
def test_each_call_fails_in_turn(tmp_path, when, kind, lasting):
    clean = run(tmp_path, when, kind, 0, 0)
    check_files(tmp_path, clean)
    calls = int(clean.stdout)

    def fail_from(first):
        folder = tmp_path / str(first)
        result = run(folder, when, kind, first, 2**30 if lasting else first)
        check_files(folder, result)
        return "drvtrace: " in result.stderr

    # Many at once, since a run that has lost work sleeps until a deadline.
    with ThreadPoolExecutor(16) as pool:
        complaints = sum(pool.map(fail_from, range(1, calls + 1)))
    assert calls > 1
    assert complaints > calls / 2
