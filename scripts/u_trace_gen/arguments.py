"""The arguments of a tracepoint: how each is passed, stored and printed."""

import re
from collections.abc import Sequence
from typing import Any

from .errors import Origin
from .formats import Format, FormatError


class TracepointArg:
    """A parameter of a tracepoint, or a member of its payload. May serve several tracepoints."""

    def __init__(
        self,
        type: str,
        var: str,
        c_format: str | None = None,
        name: str | None = None,
        to_prim_type: str | None = None,
        length_arg: str | None = None,
        copy_func: str | None = None,
        is_indirect: bool = False,
        perfetto_field: bool | None = None,
        fuzzy_hash: str | None = None,
        free_prim_type_func: str | None = None,
    ) -> None:
        self.origin = Origin()
        self.type = type
        self.var = var
        self.c_format = c_format
        self.name = var if name is None else name
        self.to_prim_type = to_prim_type
        self.length_arg = None if length_arg is None else str(length_arg)
        self.copy_func = copy_func
        self.is_indirect = is_indirect
        self.perfetto_field = bool(perfetto_field)
        self.fuzzy_hash = fuzzy_hash
        self.free_prim_type_func = free_prim_type_func

    def check(self) -> None:
        self.origin.require_identifier(self.name, "argument name")
        if self.type == "str" and self.c_format is not None and self.length_arg is None:
            self.origin.fail(f"str '{self.name}' has no length_arg; give the bytes to copy")
        if self.c_format is not None:
            self.format()

    def format(self) -> Format:
        count = len(self.expressions("value", "backend"))
        c_type = self.type if self.expressions("value", "backend") == ["value"] else None
        try:
            return Format(self.c_format or "", count, c_type)
        except FormatError as error:
            self.origin.fail(f"the format '{self.c_format}' of '{self.name}' {error}")

    def expressions(self, stored: str, backend: str) -> list[str]:
        """What the format prints, given the expression for what was stored."""
        if not self.to_prim_type:
            return [stored]
        try:
            return _split_commas(self.to_prim_type.format(stored, backend=backend))
        except (IndexError, KeyError, ValueError):
            self.origin.fail(
                f"cannot expand the to_prim_type of '{self.name}'; write {{}} or {{0}} for the "
                "value, {backend} for the output, and double other braces"
            )

    @property
    def is_variable(self) -> bool:
        """Whether its size is known only when recording."""
        return self.type == "str" and not (self.length_arg or "0").isdigit()

    @property
    def parameter(self) -> str:
        if self.is_indirect:
            return f"struct u_trace_address {self.var}"
        return _declare("const char *" if self.type == "str" else self.type, self.var)

    @property
    def element_type(self) -> str:
        """The type of its bytes, if it is stored as an array of them."""
        return "char"

    @property
    def member(self) -> str:
        if self.is_variable:
            return f"__extension__ char {self.name}[0]"
        if self.type == "str":
            return f"char {self.name}[{self.length_arg} + 1]"
        return self.declaration(self.name)

    def declaration(self, name: str) -> str:
        """Declares something of this type that can be assigned to."""
        return _declare(self.type if "*" in self.type else self.type.removeprefix("const "), name)

    def store(self, member: str, length: str | None) -> list[str]:
        """The statements that fill `member`."""
        if self.type == "str" and self.copy_func in (None, "strncpy"):
            return [f"u_trace_copy_string({member}, {self.var}, {length})"]
        if self.copy_func is None:
            return [f"{member} = {self.var}"]
        copy = f"{self.copy_func}({', '.join(filter(None, [member, self.var, length]))})"
        return [copy, f"{member}[{length}] = 0"] if self.type == "str" else [copy]


class TracepointArgStruct(TracepointArg):
    """A structure, of which `fields` are printed. Without a format it is only a parameter."""

    def __init__(
        self,
        type: str,
        var: str,
        c_format: str | None = None,
        fields: Sequence[str] = (),
        is_indirect: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(type, var, c_format, is_indirect=is_indirect, **options)
        self.fields = fields

    def expressions(self, stored: str, backend: str) -> list[str]:
        members = [f"{stored}.{field}" for field in self.fields]
        return members or super().expressions(stored, backend)


class TracepointArgBlob(TracepointArg):
    """A structure that is passed by pointer, stored as bytes, and converted when printed."""

    def __init__(
        self,
        type: str,
        var: str,
        c_format: str,
        to_prim_type: str,
        length_arg: str,
        copy_func: str = "memcpy",
        free_prim_type_func: str | None = None,
    ) -> None:
        super().__init__(
            type,
            var,
            c_format,
            to_prim_type=to_prim_type,
            length_arg=length_arg,
            copy_func=copy_func,
            free_prim_type_func=free_prim_type_func,
        )

    def expressions(self, stored: str, backend: str) -> list[str]:
        return super().expressions(f"((const {self.type} *){stored})", backend)

    @property
    def is_variable(self) -> bool:
        length = self.length_arg or ""
        # sizeof(header) + count * 4 is no constant, although it starts like one.
        is_sizeof = length.startswith("sizeof") and length.find(")") == len(length) - 1
        return not (is_sizeof and self.var not in length.replace(self.type, "") or length.isdigit())

    @property
    def parameter(self) -> str:
        return f"const {self.type} *{self.var}"

    @property
    def element_type(self) -> str:
        return "uint8_t"

    @property
    def member(self) -> str:
        length = 0 if self.is_variable else self.length_arg
        return f"__extension__ uint8_t {self.name}[{length}] __attribute__((aligned(8)))"


def _declare(c_type: str, name: str) -> str:
    return f"{c_type}{name}" if c_type.endswith("*") else f"{c_type} {name}"


def _split_commas(expressions: str) -> list[str]:
    """Splits C expressions at the commas outside brackets and quotes."""
    parts = [""]
    depth = 0
    for token in re.findall(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|.""", expressions, re.DOTALL):
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        if token == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += token
    return [part.strip() for part in parts]
