import os
import subprocess
from pathlib import Path

import pftrace
import pytest

PROGRAM = Path(os.environ["TEST_BUILD_DIR"]) / "tests/timeline/scripted_driver"


class Driver:
    """Runs scripted_driver.c. Any of its commands is a method."""

    def __init__(self, folder, variables, wrapper):
        self.folder = folder
        ours = ("MESA_", "DRVTRACE", "TRACY_")
        env = {k: v for k, v in os.environ.items() if not k.startswith(ours)}
        env |= {
            "MESA_VK_TRACE": "perfetto",
            "DRVTRACE_DIR": str(folder),
            "PERFETTO_PRODUCER_SOCK_NAME": str(folder / "socket"),
        }
        pipe = subprocess.PIPE
        self.errors = folder / "stderr"
        with self.errors.open("wb") as errors:
            self.process = subprocess.Popen(
                [*wrapper, PROGRAM], stdin=pipe, stdout=pipe, stderr=errors, env=env | variables
            )

    def __getattr__(self, command):
        def send(*operands):
            line = "\t".join(map(str, (command, *operands))) + "\n"
            self.process.stdin.write(line.encode(errors="surrogateescape"))
            self.process.stdin.flush()
            return int(self.process.stdout.readline())

        return send

    def work(self, queue, name, duration=1000):
        """Submits and retires one span."""
        submission, now = self.submit(queue), self.now()
        self.begin(submission, 0, now, name)
        self.end(submission, 0, now + duration)
        self.retire(submission)

    def files(self):
        return sorted(self.folder.glob("*.pftrace"), key=lambda p: (p.stat().st_mtime_ns, p.name))

    def exit(self, destroy=True):
        """Returns the traces."""
        if destroy:
            self.destroy()
        self.process.communicate(timeout=60)
        self.stderr = self.errors.read_text()
        assert self.process.returncode == 0, self.stderr
        return [pftrace.load(path) for path in self.files()]


@pytest.fixture
def start(tmp_path):
    drivers = []

    def start_driver(*wrapper, **variables):
        drivers.append(Driver(tmp_path, variables, wrapper))
        return drivers[-1]

    yield start_driver
    for driver in drivers:
        driver.process.kill()
        driver.process.wait()
