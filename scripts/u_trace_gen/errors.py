"""Reports a mistake at its place in the definition file."""

import inspect
import re
import sys
from pathlib import Path
from typing import NoReturn

# Removed again after a mistake, so that a failed run leaves nothing behind.
written: list[Path] = []


class Origin:
    """The lines of the definition file that are running, innermost first."""

    def __init__(self) -> None:
        self.lines: list[tuple[str, int]] = []
        frame = inspect.currentframe()
        while frame:
            module = frame.f_globals.get("__name__", "").partition(".")[0]
            if module not in ("u_trace", "u_trace_gen", "importlib", "runpy"):
                self.lines.append((frame.f_code.co_filename, frame.f_lineno))
            frame = frame.f_back

    def __str__(self) -> str:
        return ", from ".join(f"{file}:{line}" for file, line in self.lines)

    def fail(self, message: str) -> NoReturn:
        for path in written:
            path.unlink(missing_ok=True)
        first, *callers = (f"{file}:{line}" for file, line in self.lines)
        notes = [f"{caller}: note: called from here" for caller in callers]
        sys.exit("\n".join([f"{first}: error: {message}", *notes]))

    def require_identifier(self, name: object, what: str, prefix: str = "") -> None:
        if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z_]\w*", prefix + name, re.ASCII):
            self.fail(f"{what} {name!r} is not a C identifier; use letters, digits and underscores")
