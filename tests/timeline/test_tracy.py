"""What goes to Tracy, through a fake module, and how the real client is confined."""

import os
import signal
import subprocess
from pathlib import Path

import pytest
from requirements import need
from waiting import wait_for

BUILD = Path(os.environ["TEST_BUILD_DIR"])
REAL = BUILD / "src/common/timeline/tracy"
FAKE = BUILD / "tests/timeline/fake_tracy"
# A network of its own, with nothing but loopback.
ISOLATED = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$0"']


@pytest.fixture
def fake(start, tmp_path):
    assert (FAKE / "libdrvtrace-tracy.so").exists()

    def start_with_fake(**variables):
        return start(
            MESA_VK_TRACE="tracy",
            LD_LIBRARY_PATH=str(FAKE),
            FAKE_VIEWER=str(tmp_path / "viewer"),
            **variables,
        )

    return start_with_fake


def calls(d, *kinds):
    lines = [line.split("\t")[:-1] for line in d.errors.read_text().splitlines()]
    return [line for line in lines if line and line[0] in kinds]


def test_zones_nest_and_keep_their_source(fake, tmp_path):
    (tmp_path / "viewer").touch()
    d = fake()
    queue = d.queue("q")
    s, t = d.submit(queue), d.now()
    d.begin(s, 2, t, "label")
    d.begin(s, 1, t + 5, "zone")
    d.end(s, 1, t + 7)
    d.begin(s, 0, t + 5, "buffer")
    d.end(s, 0, t + 9)
    d.retire(s)
    s = d.submit(queue)
    d.end(s, 2, t + 5 * 10**9)
    d.begin(s, 0, t, "copy")
    d.untimed(s, "no timestamps")
    d.retire(s)
    assert d.exit() == []
    assert [[c[0], c[1], int(c[2]) - t, *c[3:]] for c in calls(d, "begin", "end")] == [
        ["begin", "0", 5, "buffer", "", "", "0", "0"],
        ["begin", "0", 5, "zone", "a.cpp", "draw", "7", str(0xFF8000)],
        ["end", "0", 7],
        ["end", "0", 9],
        ["begin", "1", 0, "label", "", "", "0", "0"],
        ["end", "1", 5 * 10**9],
    ]
    assert [c[1] for c in calls(d, "context")] == [
        "Fake GPU: q",
        "Fake GPU: q (across submissions)",
    ]
    assert calls(d, "message") == [["message", "1 untimed on q: no timestamps"]]


def test_a_late_viewer_gets_a_bounded_past(fake, tmp_path):
    d = fake(DRVTRACE_HISTORY="64K")
    d.flood(d.queue("q"), 100, 50, 5000, 2000)
    assert calls(d, "begin") == []
    (tmp_path / "viewer").touch()
    d.exit()
    names, ((_, message),) = [c[3] for c in calls(d, "begin")], calls(d, "message")
    lost = int(message.split()[0])
    assert lost > 0 and names == [f"pass {i}" for i in range(lost, 5000)]


def require_real_client():
    need((REAL / "libdrvtrace-tracy.so").exists(), "a build with Tracy's client")
    isolated = subprocess.run([*ISOLATED, "true"], capture_output=True)
    need(isolated.returncode == 0, "a network namespace of its own")


@pytest.mark.native
@pytest.mark.parametrize(
    "variables, address", [({}, "0100007F"), ({"TRACY_ONLY_LOCALHOST": "0"}, "00000000")]
)
def test_the_real_client_stays_on_loopback(start, variables, address):
    require_real_client()
    d = start(*ISOLATED, MESA_VK_TRACE="tracy", LD_LIBRARY_PATH=str(REAL), **variables)
    queue, proc = d.queue("q"), Path(f"/proc/{d.process.pid}")

    def sockets(*tables):
        paths = [proc / "net" / table for table in tables]
        rows = [row for path in paths if path.exists() for row in path.read_text().splitlines()[1:]]
        return [row.split()[1].split(":")[0] for row in rows]

    wait_for(lambda: sockets("tcp", "tcp6"))
    d.flood(queue, 10, 10, 10, 20000)
    assert sockets("tcp", "tcp6") == [address]
    protocols = [line.split() for line in (proc / "net/protocols").read_text().splitlines()]
    assert {line[2] for line in protocols if line[0] in ("UDP", "UDPv6")} == {"0"}
    for task in (proc / "task").iterdir():
        blocked = int((task / "status").read_text().split("SigBlk:")[1].split()[0], 16)
        assert bool(blocked >> (signal.SIGTERM - 1) & 1) == (task.name != proc.name)
    assert d.fork(queue, 1, 1, 1, 0) == 0
    d.exit(destroy=False)
    assert d.stderr == ""


def test_the_module_is_loaded_only_on_request(start):
    d = start(LD_LIBRARY_PATH=str(FAKE))
    d.work(d.queue("q"), "a")
    assert "-tracy.so" not in Path(f"/proc/{d.process.pid}/maps").read_text()
