"""Turns a tracepoint definition file into code, with the Python API of Mesa's u_trace.

A definition file adds this folder to sys.path, creates Tracepoint objects, and then calls
utrace_generate. docs/tracepoints.md describes every parameter.
"""

import re
from collections.abc import Iterable
from pathlib import Path

from u_trace_gen.arguments import TracepointArg, TracepointArgBlob, TracepointArgStruct
from u_trace_gen.errors import Origin
from u_trace_gen.output import FilePath, render, write_files
from u_trace_gen.tracepoints import (
    FORWARD_DECLS,
    HEADERS,
    TRACEPOINTS,
    ForwardDecl,
    Header,
    HeaderScope,
    Toggles,
    Tracepoint,
)

__all__ = [
    "FORWARD_DECLS",
    "HEADERS",
    "TRACEPOINTS",
    "ForwardDecl",
    "Header",
    "HeaderScope",
    "Tracepoint",
    "TracepointArg",
    "TracepointArgBlob",
    "TracepointArgStruct",
    "utrace_generate",
    "utrace_generate_perfetto_utils",
]


def _headers(scope: HeaderScope) -> list[str]:
    return list(dict.fromkeys(header.hdr for header in HEADERS if header.scope & scope))


def utrace_generate(
    cpath: FilePath | None,
    hpath: FilePath | None,
    ctx_param: str,
    trace_toggle_name: str | None = None,
    trace_toggle_defaults: Iterable[str] = (),
    additional_code: str = "",
    exported: bool = False,
) -> None:
    """Writes the source and the header, which are both C and C++. Either path may be None.

    `exported` gives the symbols default visibility, for tracepoints in a shared library.
    """
    origin = Origin()
    shared = {
        "tracepoints": list(TRACEPOINTS.values()),
        "toggles": Toggles(trace_toggle_name, trace_toggle_defaults, origin),
        "table": f"__trace_{next(iter(TRACEPOINTS), '')}_table",
        "ctx_param": ctx_param,
    }
    files = {}
    if cpath is not None:
        files[Path(cpath)] = render(
            "source.cpp",
            cpath,
            origin,
            ctx_type=re.sub(r"\b\w+\s*$", "", ctx_param).strip(),
            headers=[Path(cpath).stem + ".h", *_headers(HeaderScope.SOURCE)],
            **shared,
        )
    if hpath is not None:
        files[Path(hpath)] = render(
            "header.h",
            hpath,
            origin,
            headers=_headers(HeaderScope.HEADER),
            declarations=[declaration.decl for declaration in FORWARD_DECLS],
            additional_code=additional_code,
            exported=exported,
            **shared,
        )
    write_files(files, origin)


def utrace_generate_perfetto_utils(hpath: FilePath | None, basename: str = "tracepoint") -> None:
    """Writes the C++ header with the names table and the trace_payload_as_extra_* functions."""
    origin = Origin()
    origin.require_identifier(basename, "basename")
    if hpath is not None:
        text = render(
            "perfetto.h",
            hpath,
            origin,
            tracepoints=list(TRACEPOINTS.values()),
            headers=_headers(HeaderScope.PERFETTO),
            basename=basename,
        )
        write_files({Path(hpath): text}, origin)
