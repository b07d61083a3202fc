import time


def wait_for(condition, pause=0.01):
    """The limit is only for a test that has gone wrong, so it suits the slowest machine."""
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(pause)
