from collections import Counter

import pytest
from layer_runner import SCENARIO

ZONES = ["outer", "coloured", "on", "cascade 3", "with callers", "in a secondary"]


@pytest.mark.parametrize("context", ["plain", "calibrated", "host_calibrated"])
def test_every_kind_of_zone_survives_resubmission(runner, context):
    runner.run(SCENARIO, f"zones_{context}", MESA_VK_TRACE="perfetto")
    (trace,) = runner.traces()
    zones = [span for span in trace.spans if "ommand buffer" not in span.name]
    assert [span.name for span in zones] == ZONES * 3
    assert all(span.duration > 0 for span in zones)
    assert any("not calibrated" in note for note in trace.notes) == (context == "plain")
    assert "engine queue" in zones[0].queue
    assert "scenario_zones.cpp" in " ".join(zones[0].args.values())
    assert "main" in trace.named("with callers")[0].args["callstack"]
    assert len(trace.frames) == 3


def test_more_than_64k_queries(runner):
    runner.run(SCENARIO, "zones_past_64k", MESA_VK_TRACE="perfetto", validate=False)
    (trace,) = runner.traces()
    assert Counter(span.name for span in trace.spans) == {"many": 70_000, "Command buffer": 10}


def test_zones_print(any_runner):
    text = any_runner.run(SCENARIO, "zones_plain", MESA_GPU_TRACES="print").stdout
    assert text.count("site=coloured") == 3


def test_with_no_mode_zones_do_nothing(any_runner):
    assert "drvtrace" not in any_runner.run(SCENARIO, "zones_plain").stderr
    assert not any_runner.traces()
