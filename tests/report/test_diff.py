import json
import random

import pytest


@pytest.fixture
def run(trace):
    def make(seed, frames=100, factors=None, passes=range(10)):
        """Passes of 100 us, give or take 3%, inside a scene inside a command buffer."""
        rng, spans, now = random.Random(seed), [], 0
        for _ in range(frames):
            start = now
            for i in passes:
                duration = int(100_000 * (factors or {}).get(i, 1) * rng.uniform(0.97, 1.03))
                spans.append(("q", f"pass {i}", now, duration))
                now += duration
            spans += [("q", "scene", start, now - start), ("q", "buffer", start, now - start + 9)]
            now += 1000
        return trace(spans)

    return make


def test_one_slower_pass_names_itself_and_what_encloses_it(drvtrace, run):
    old, new = run(1), run(2, frames=150, factors={3: 3})
    for threshold, names in ("10%", ["buffer", "pass 3", "scene"]), (" 50 % ", ["pass 3"]):
        result = drvtrace("diff", old, new, "--fail-above", threshold, "--json")
        assert result.returncode == 1
        assert sorted(r["name"] for r in json.loads(result.stdout)["regressions"]) == names
    changes = drvtrace.json("diff", old, new)["changes"]
    assert [c["status"] for c in changes[:3]] == ["slower"] * 3
    assert {c["status"] for c in changes[3:]} <= {"within noise", "same"}
    assert "pass 3" in drvtrace("diff", old, new).stdout


def test_noise_and_improvements_pass(drvtrace, run):
    for seed in range(2, 12):
        assert drvtrace("diff", run(1), run(seed), "--fail-above", "0%").returncode == 0
    result = drvtrace.json("diff", run(1), run(2, factors={0: 0.5}), "--fail-above", "1%")
    assert (result["regressions"], result["changes"][0]["status"]) == ([], "faster")


def test_single_samples_count_only_if_they_matter(drvtrace, run, trace):
    def with_upload(duration):
        return run(1) + trace([("copy", "upload", 0, duration)])

    assert drvtrace.json("diff", with_upload(30_000), with_upload(60_000))["regressions"] == []
    old, new = run(1, frames=1), run(2, frames=1, factors={5: 1.5})
    result = drvtrace("diff", old, new, "--fail-above", "10%", "--json")
    assert [r["name"] for r in json.loads(result.stdout)["regressions"]] == ["pass 5"]


def test_additions_and_removals_are_shown_largest_first(drvtrace, run):
    changes = drvtrace.json("diff", run(1), run(2, factors={10: 2}, passes=range(1, 11)))["changes"]
    assert (changes[0]["name"], changes[0]["status"], changes[0]["old"]) == (
        "pass 10",
        "added",
        None,
    )
    assert [c["name"] for c in changes if c["status"] == "removed"] == ["pass 0"]


def test_errors_exit_with_2(drvtrace, run, trace):
    good = run(1, frames=1)
    assert "empty" in drvtrace.refusal("diff", good, b"", "--fail-above", "10%")
    assert "nothing to compare" in drvtrace.refusal("diff", good, trace([]))
    for threshold in "ten", "-5%", "0.1", "nan%", "%":
        assert "like 10%" in drvtrace.refusal("diff", good, good, f"--fail-above={threshold}")
    assert "--help" in drvtrace.refusal("diff", good)
