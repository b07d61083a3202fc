"""`drvtrace capture`, and the socket that it speaks to."""

import os
import random
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from layer_runner import BUILD, DRVTRACE
from requirements import need
from waiting import wait_for

DRIVER = BUILD / "tests/capture/idle_driver"
NOBODY = 65534
FAR_AHEAD = '{"controller": {"name": "frame", "config": {"preparationStartIndex": 99999999}}}'


@pytest.fixture
def start(tmp_path):
    started = []

    def start_driver(*args, program=DRIVER, **settings):
        env = {"MESA_VK_TRACE": "rmv,rgp", "MESA_VK_TRACE_TRIGGER": "trig", "DRVTRACE_DIR": "."}
        pipe = subprocess.PIPE
        process = subprocess.Popen(
            [program, *args],
            env=env,
            cwd=tmp_path,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            **settings,
        )
        started.append(process)
        assert process.stdout.readline() == b"ready\n"
        return process

    yield start_driver
    for process in started:
        process.communicate(timeout=30)
        assert process.returncode == 0


def capture(*args, command=DRVTRACE, **settings):
    words = [command, "capture", *map(str, args)]
    return subprocess.run(words, capture_output=True, text=True, timeout=30, **settings)


def suffixes(result):
    assert result.returncode == 0, result.stderr
    paths = [Path(line) for line in result.stdout.splitlines()]
    assert all(path.exists() for path in paths)
    return sorted(path.suffix for path in paths)


def connect(process):
    client = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    client.connect(f"\0drvtrace.{process.pid}.0")
    return client


def wait_until_busy(process):
    wait_for(lambda: "under way" in capture(process.pid, "--config", "/dev/null").stderr)


def test_capture_prints_the_paths(start):
    process = start()
    assert suffixes(capture(process.pid)) == [".probe", ".rmv"]
    assert suffixes(capture(process.pid, "--frames", 5)) == [".probe", ".rmv"]


def test_several_processes_are_listed(start):
    first, second = start(), start()
    result = capture()
    assert result.returncode == 2
    assert "name one" in result.stderr
    assert {f"{p.pid} idle_driver" for p in (first, second)} <= set(result.stdout.splitlines())


def test_an_untraced_process():
    result = capture(os.getpid())
    assert result.returncode == 2
    assert "not a traced process" in result.stderr


def test_an_idle_process_still_answers(start):
    result = capture(start("idle").pid)
    assert ".rmv" in suffixes(result)
    assert "no GPU work" in result.stderr


def test_a_refused_configuration_leaves_the_session_usable(start, tmp_path):
    process, config = start(), tmp_path / "config.json"
    config.write_text('{"sources": [{"name": "nope"}]}')
    result = capture(process.pid, "--config", config)
    assert result.returncode == 2
    assert "sources[0].name must be one of" in result.stderr
    config.write_text('{"sources": [{"name": "probe"}]}')
    assert suffixes(capture(process.pid, "--config", config)) == [".probe"]


@pytest.mark.parametrize("how", ["interrupt", "command"])
def test_cancel(start, tmp_path, how):
    process, config = start(), tmp_path / "config.json"
    config.write_text(FAR_AHEAD)
    client = subprocess.Popen([DRVTRACE, "capture", str(process.pid), "--config", config])
    wait_until_busy(process)
    if how == "interrupt":
        client.send_signal(signal.SIGTERM)
    else:
        assert capture(process.pid, "--cancel").returncode == 0
    assert client.wait(30) != 0
    assert not list(tmp_path.glob("idle_driver*"))
    assert suffixes(capture(process.pid)) == [".probe", ".rmv"]


def test_silent_and_malformed_clients_do_no_harm(start):
    process, generator = start(), random.Random(1)
    silent = [connect(process) for _ in range(40)]
    for message in [b"", b"capture -1", b"config {", b"config " + b"[" * 100_000] + [
        generator.randbytes(generator.randrange(1, 300)) for _ in range(30)
    ]:
        with connect(process) as client:
            client.send(message)
            assert not message or client.recv(1 << 16).startswith(b"error ")
    assert suffixes(capture(process.pid)) == [".probe", ".rmv"]
    for client in silent:
        client.close()


@pytest.fixture
def public_folder():
    need(os.geteuid() == 0, "root, to act as another user")
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


def test_another_user_is_not_admitted(start, public_folder):
    process = start()
    child = os.fork()
    if child == 0:
        os.setuid(NOBODY)
        try:
            with connect(process) as client:
                client.send(b"capture")
                os._exit(1 if client.recv(100) else 0)
        finally:
            os._exit(0)
    assert os.waitpid(child, 0)[1] == 0
    result = capture(process.pid, command=shutil.copy(DRVTRACE, public_folder), user=NOBODY)
    assert "not a traced process of yours" in result.stderr


def test_a_set_uid_process_ignores_paths_and_opens_no_socket(start, tmp_path, public_folder):
    program = Path(shutil.copy(DRIVER, public_folder / f"privileged{os.getpid()}"))
    os.chown(program, NOBODY, NOBODY)
    program.chmod(0o4755)
    tmp_path.chmod(0o777)
    (tmp_path / "trig").touch()
    process = start(program=program)
    descriptors = [os.readlink(path) for path in Path(f"/proc/{process.pid}/fd").iterdir()]
    errors = process.communicate()[1].decode()
    saved = Path(errors.split("'")[1])
    saved.unlink()
    assert saved.parent == Path("/tmp")
    assert not [name for name in descriptors if "socket" in name]
    assert [path.name for path in tmp_path.iterdir()] == ["trig"]
