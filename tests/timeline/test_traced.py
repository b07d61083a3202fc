"""System-wide Perfetto, against a mock of its service."""

import contextlib
import random
import time

import pytest
from mock_traced import Service
from waiting import wait_for

SYSTEM = {"MESA_VK_TRACE": "", "MESA_GPU_TRACES": "perfetto"}


@pytest.fixture
def connected(start, tmp_path):
    service = Service(tmp_path / "socket")
    d = start(**SYSTEM)
    assert service.accept().text(1) == "gpu.renderstages.fake"
    return d, service, d.queue("q")


def begin(d, service, instance):
    service.start(instance)
    # Its answer shows that the start has been obeyed.
    service.flush(100 + instance)
    assert d.active()


def names(trace):
    return [span.name for span in trace.spans]


def test_two_sessions_each_get_their_own_work(connected):
    d, service, queue = connected
    assert not d.active()
    service.share_memory()
    begin(d, service, 1)
    d.work(queue, "first")
    begin(d, service, 2)
    d.work(queue, "both")
    service.stop(1)
    d.work(queue, "second")
    service.stop(2)
    assert not d.active()
    assert [names(service.trace(i)) for i in (1, 2)] == [["first", "both"], ["both", "second"]]
    assert len(service.trace(1).flows) == 2
    assert str(d.process.pid) in service.trace(1).spans[0].queue
    assert (d.exit(), d.stderr) == ([], "")


def test_a_stop_waits_for_work_in_flight(connected):
    d, service, queue = connected
    service.share_memory()
    begin(d, service, 1)
    s = d.submit(queue)
    service.command(2, (1, 1))
    wait_for(lambda: not d.active())
    d.begin(s, 0, d.now(), "late", "long", "x" * 4000, "longer", "y" * 4096)
    d.end(s, 0, d.now())
    d.retire(s)
    service.serve_until("NotifyDataSourceStopped")
    assert service.trace(1).spans[0].args == {"long": "x" * 4000, "longer": "y" * 4096}


def test_packets_after_a_state_clear_stand_alone(connected):
    d, service, queue = connected
    service.share_memory()
    begin(d, service, 1)
    d.work(queue, "pass")
    service.command(7, (1, 1))
    service.flush(1)
    service.command(7, (1, 1))
    service.flush(2)
    service.packets.clear()
    d.work(queue, "pass")
    service.flush(3)
    assert names(service.trace(1)) == ["pass"]


def test_a_service_that_does_not_keep_up_loses_counted_spans(connected):
    d, service, queue = connected
    service.share_memory(pages=64)
    begin(d, service, 1)
    s, value = d.submit(queue), "x" * 4000
    for i in range(2000):
        d.begin(s, 0, d.now(), f"pass {i % 3}", *["a", value] * 4)
        d.end(s, 0, d.now())
    d.retire(s)
    time.sleep(0.3)
    service.flush(1)
    d.work(queue, "afterwards")
    service.stop(1)
    trace = service.trace(1)
    assert trace.gaps[0].count + len(trace.spans) == 2001 and names(trace)[-1] == "afterwards"


def test_the_service_may_come_late_and_restart(start, tmp_path):
    d = start(**SYSTEM)
    queue = d.queue("q")
    d.work(queue, "unheard")
    for _ in range(2):
        service = Service(tmp_path / "socket")
        service.accept()
        service.share_memory()
        begin(d, service, 1)
        d.work(queue, "heard")
        service.flush(1)
        assert names(service.trace(1)) == ["heard"]
        service.close()
        wait_for(lambda: not d.active())
    d.exit()
    assert d.stderr.count("\n") == 1 and "it has stopped" in d.stderr


def test_memory_that_could_shrink_is_refused(connected):
    d, service, _ = connected
    service.share_memory(sealed=False)
    wait_for(lambda: service.stream.read(1) == b"")
    d.exit()
    assert "shared memory" in d.stderr


def test_a_silent_or_babbling_service_does_no_harm(start, tmp_path):
    rng = random.Random(1)
    for noise in b"", b"\xff" * 8, b"\x40\0\0\0" + rng.randbytes(64):
        service = Service(tmp_path / "socket")
        d = start(**SYSTEM)
        peer, _ = service.listener.accept()
        peer.sendall(noise)
        d.work(d.queue("q"), "a")
        assert d.exit() == []


def test_a_driver_may_offer_it_unasked(start, tmp_path):
    service = Service(tmp_path / "socket")
    d = start(MESA_VK_TRACE="", OFFER_SYSTEM_PERFETTO="1")
    service.accept()
    service.share_memory()
    begin(d, service, 1)
    d.work(d.queue("q"), "a")
    d.exit()
    service.serve_until("CommitData")
    assert names(service.trace(1)) == ["a"]


@pytest.mark.parametrize("seed", range(5))
def test_commands_in_any_order_do_no_harm(connected, seed):
    rng, (d, service, queue) = random.Random(seed), connected
    service.share_memory(pages=rng.choice([1, 8]))
    with contextlib.suppress(ConnectionError):
        for instance in range(100):
            field = rng.choice([1] + [2, 2, 5, 6, 7] * 2)
            value = instance if field == 1 else rng.choice([rng.randrange(100), 2**64 - 1, b"\xff"])
            service.command(field, (1, value), (2, rng.choice([b"", instance])))
            service.memory[:4] = rng.choice([bytes(4), rng.randbytes(4)])
            d.flood(queue, 1, 100, 7, 3000)
    assert d.exit() == []
