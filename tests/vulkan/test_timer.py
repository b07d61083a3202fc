"""The timer against a model, on a device that checks Vulkan's rules for queries."""

import os
import subprocess
from collections import Counter
from pathlib import Path

import pftrace
import pytest

PROGRAM = Path(os.environ["TEST_BUILD_DIR"]) / "tests/vulkan/random_program"


def run(folder, *args, **variables):
    env = os.environ | {"MESA_VK_TRACE": "perfetto", "DRVTRACE_DIR": str(folder)} | variables
    command = [PROGRAM, *map(str, args)]
    result = subprocess.run(
        command, env=env, capture_output=True, text=True, check=True, timeout=60
    )
    ran = Counter(
        (name, int(ns)) for name, ns in (x.split(",") for x in result.stdout.splitlines())
    )
    return ran, result.stderr


def timed_and_untimed(folder):
    (path,) = folder.glob("*.pftrace")
    trace = pftrace.load(path)
    path.unlink()
    timed = Counter((s.name, s.duration) for s in trace.spans if s.name.startswith("label"))
    untimed = sum(g.count for g in trace.gaps if g.args.get("span", "").startswith("label"))
    return timed, untimed, trace


@pytest.mark.parametrize("seed", range(20))
def test_each_label_is_exact_or_reported(tmp_path, seed):
    ran, errors = run(tmp_path, seed)
    timed, untimed, _ = timed_and_untimed(tmp_path)
    assert "breach" not in errors
    assert list(timed - ran) == []
    assert timed.total() + untimed == ran.total()
    assert timed.total() > ran.total() / 4


@pytest.mark.parametrize("seed", range(4))
def test_the_rules_hold_outside_a_capture(tmp_path, seed):
    ran, errors = run(tmp_path, seed, MESA_VK_TRACE_FRAME="40", DRVTRACE_FRAMES="20")
    timed, _, _ = timed_and_untimed(tmp_path)
    assert "breach" not in errors
    assert timed
    assert list(timed - ran) == []


def test_the_program_runs_on_whatever_the_driver_refuses(tmp_path):
    expected, _ = run(tmp_path, 0)
    complete, _, _ = timed_and_untimed(tmp_path)
    losses = 0
    for request in range(1, 80):
        ran, errors = run(tmp_path, 0, request)
        timed, _, trace = timed_and_untimed(tmp_path)
        assert ran == expected
        assert "never written" not in errors
        assert errors.count("drvtrace:") == 1
        assert list(timed - ran) == []
        assert trace.gaps
        losses += timed != complete
    assert losses
