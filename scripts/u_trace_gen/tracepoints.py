"""What a definition file declares."""

import re
from collections.abc import Iterable, Sequence
from enum import IntFlag

from .arguments import TracepointArg
from .errors import Origin
from .formats import Format, FormatError

MAX_FIELDS = 64
MAX_TOGGLES = 64
MAX_TRACEPOINTS = 1 << 16
MARKER, BEGIN, END = (
    f"u_tracepoint_type_{kind}" for kind in ("marker", "begin_range", "end_range")
)

TRACEPOINTS: dict[str, "Tracepoint"] = {}
HEADERS: list["Header"] = []
FORWARD_DECLS: list["ForwardDecl"] = []


class HeaderScope(IntFlag):
    HEADER = 1
    SOURCE = 2
    PERFETTO = 4


class Header:
    """A file that the generated files in `scope` include."""

    def __init__(self, hdr: str, scope: int = HeaderScope.HEADER) -> None:
        self.hdr = hdr
        self.scope = scope
        HEADERS.append(self)


class ForwardDecl:
    """A declaration for the top of the header, without its semicolon."""

    def __init__(self, decl: str) -> None:
        self.decl = decl
        FORWARD_DECLS.append(self)


class Tracepoint:
    """Declares trace_<name>()."""

    def __init__(
        self,
        name: str,
        args: Sequence[TracepointArg] = (),
        toggle_name: str | None = None,
        tp_struct: Sequence[TracepointArg] | None = None,
        tp_print: Sequence[str] | None = None,
        tp_perfetto: str | None = None,
        tp_markers: str | None = None,
        tp_flags: Sequence[str] = (),
        need_cs_param: bool = True,
        tp_type: str = MARKER,
        **unknown: object,
    ) -> None:
        self.origin = Origin()
        for keyword in unknown:
            self.origin.fail(f"Tracepoint has no keyword '{keyword}'; see docs/tracepoints.md")
        if isinstance(tp_flags, str) or isinstance(tp_print, str):
            self.origin.fail("tp_flags and tp_print are lists; put the string in brackets")
        if not all(isinstance(arg, TracepointArg) for arg in [*args, *(tp_struct or ())]):
            self.origin.fail("args and tp_struct take TracepointArg objects only")
        self.name = name
        self.args = list(args)
        self.toggle_name = toggle_name
        self.tp_print = list(tp_print or ())
        self.tp_perfetto = tp_perfetto
        self.tp_markers = tp_markers
        self.tp_flags = list(tp_flags)
        self.need_cs_param = need_cs_param
        self.tp_type = tp_type

        computed = list(tp_struct or ())
        formatted = [arg for arg in self.args if arg.c_format is not None]
        self.members = computed + [arg for arg in formatted if not arg.is_indirect]
        self.fields = formatted + [arg for arg in computed if arg.c_format is not None]
        self.indirects = [arg for arg in self.args if arg.is_indirect]
        # The first is the payload's trailing array. The payload points to the others.
        self.variables = [arg for arg in self.members if arg.is_variable]

        self._check()
        TRACEPOINTS[name] = self

    def _check(self) -> None:
        fail = self.origin.fail
        self.origin.require_identifier(self.name, "tracepoint name", prefix="trace_")
        if first := TRACEPOINTS.get(self.name):
            fail(f"tracepoint '{self.name}' is already defined at {first.origin}; rename one")
        if len(TRACEPOINTS) == MAX_TRACEPOINTS:
            fail(f"more than {MAX_TRACEPOINTS} tracepoints; split the file")
        if len(self.fields) > MAX_FIELDS:
            fail(f"'{self.name}' has more than {MAX_FIELDS} fields; join some in a struct")
        if self.tp_type not in (MARKER, BEGIN, END):
            fail(f"unknown tp_type '{self.tp_type}'; use {MARKER}, {BEGIN} or {END}")
        if self.toggle_name is not None:
            self.origin.require_identifier(self.toggle_name, "toggle name", prefix="toggle_")

        for arg in self.args:
            arg.origin.require_identifier(arg.var, "parameter")
        for arg in self.members + self.indirects:
            arg.check()
        parameters = ["ut", "enabled_traces", *(["cs"] if self.need_cs_param else [])]
        parameters += [arg.var for arg in self.args]
        for names in (parameters, [arg.name for arg in self.members + self.indirects]):
            if repeated := [name for name in names if names.count(name) > 1]:
                fail(f"'{self.name}' uses the name '{repeated[0]}' twice; rename the argument")
        if self.tp_print:
            self.print_format()

    def print_format(self) -> Format:
        try:
            return Format(self.tp_print[0], len(self.tp_print) - 1)
        except FormatError as error:
            self.origin.fail(f"the tp_print format of '{self.name}' {error}")

    def can_generate_print(self) -> bool:
        """A definition file may replace this, to print the name alone."""
        return bool(self.args)

    @property
    def is_inline(self) -> bool:
        """Whether the header can record it, with none of the source's declarations."""
        copied = all(
            arg in self.args and not arg.copy_func and arg.type != "str" for arg in self.members
        )
        return copied and not self.indirects and not self.tp_markers

    def span(self) -> tuple[str, str]:
        """Which end of a span this is, and the span's name: intel_end_draw ends `draw`."""
        named = re.fullmatch(r"(?:\w+?_)??(begin|start|end)_(\w+)", self.name)
        if named:
            word, name = named.groups()
        elif named := re.fullmatch(r"(\w+)_(begin|start|end)", self.name):
            name, word = named.groups()
        else:
            return self.tp_type, self.name
        by_name = END if word == "end" else BEGIN
        return by_name if self.tp_type == MARKER else self.tp_type, name

    def parameters(self) -> list[str]:
        """Those after `ut`."""
        return ["void *cs"] * self.need_cs_param + [arg.parameter for arg in self.args]

    def parameter_names(self) -> list[str]:
        return ["cs"] * self.need_cs_param + [arg.var for arg in self.args]

    def indirect_offset(self, count: int) -> str:
        """Where the captured bytes of the first `count` indirect arguments end."""
        return " + ".join(f"sizeof({arg.type})" for arg in self.indirects[:count]) or "0"

    def load_indirect(self, arg: TracepointArg, data: str) -> list[str]:
        """The statements that copy an argument to __captured_<name>, since it may be misaligned."""
        offset = self.indirect_offset(self.indirects.index(arg))
        copy = f"__captured_{arg.name}"
        return [
            arg.declaration(copy),
            f"memcpy(&{copy}, (const char *){data} + {offset}, sizeof({copy}))",
        ]


class Toggles:
    """The bits of the variable that switches tracepoints on and off, if there is one."""

    def __init__(self, variable: str | None, defaults: Iterable[str], origin: Origin) -> None:
        self.variable = variable
        self.names: list[str] = []
        self.defaults = list(dict.fromkeys(defaults))
        if variable is None:
            return
        origin.require_identifier(variable, "trace_toggle_name")
        for tracepoint in TRACEPOINTS.values():
            if tracepoint.toggle_name not in (None, *self.names):
                self._add(str(tracepoint.toggle_name), tracepoint.origin)
        for name in self.defaults:
            if name not in self.names:
                origin.fail(
                    f"the default toggle '{name}' is no tracepoint's toggle_name; "
                    f"use one of: {', '.join(self.names)}"
                )

    def _add(self, name: str, origin: Origin) -> None:
        if len(self.names) == MAX_TOGGLES:
            origin.fail(f"'{name}' is one toggle more than the {MAX_TOGGLES} that fit; share some")
        if name.lower() in ("all", *map(str.lower, self.names)):
            origin.fail(f"the toggle name '{name}' is taken, in some letter case; rename it")
        self.names.append(name)

    def bit(self, name: str) -> str:
        return f"{self.variable}_{name}".upper()
