"""Renders the templates, and writes files whole or not at all."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from mako.template import Template

from . import errors

FilePath = str | os.PathLike[str]
_COLUMNS = 100


def call(head: str, items: Iterable[str], tail: str = "") -> str:
    """head(items)tail, on one line if it fits, or else with the items packed on further lines."""
    items = list(items)
    line = f"{head}({', '.join(items)}){tail}"
    if len(line) <= _COLUMNS or not items:
        return line
    indent = " " * (len(head) - len(head.lstrip()) + 2)
    lines = [head + "(", indent]
    for item in [f"{item}," for item in items[:-1]] + [f"{items[-1]}){tail}"]:
        if lines[-1] != indent and len(lines[-1]) + len(item) >= _COLUMNS:
            lines.append(indent)
        lines[-1] += " " + item
    return "\n".join(lines)


def render(template: str, path: FilePath, origin: errors.Origin, **values: object) -> str:
    source = Path(__file__).parent / "templates" / f"{template}.mako"
    text: str = Template(source.read_text(encoding="utf-8"), strict_undefined=True).render(
        definition=Path(origin.lines[0][0]).name,
        guard="U_TRACE_" + re.sub(r"\W", "_", Path(path).name, flags=re.ASCII).upper(),
        call=call,
        **values,
    )
    return re.sub(r"\n{3,}", "\n\n", text)


def write_files(files: dict[Path, str], origin: errors.Origin) -> None:
    for path, text in files.items():
        try:
            with path.open("w", encoding="utf-8", newline="\n") as file:
                if path.is_file() and not path.is_symlink():
                    errors.written.append(path)
                file.write(text)
        except OSError as error:
            origin.fail(f"cannot write '{path}': {error.strerror}; check the output paths")
