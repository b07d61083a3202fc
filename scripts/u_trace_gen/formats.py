"""Splits a printf format into the pieces that the runtime prints, and checks it."""

import codecs
import re
from dataclasses import dataclass

_MACRO = re.compile(r'(?<!\\)"\s*(\w*)\s*"')
_INTTYPES = re.compile(r"PRI([diouxX])(8|16|32|64|PTR|MAX)")
_INTTYPES_LENGTH = {"8": "", "16": "", "32": "", "64": "ll", "PTR": "z", "MAX": "ll"}
_CONVERSION = re.compile(
    r"%(?P<options>[-+ #0]*(?:\*|\d+)?(?:\.(?:\*|\d*))?)"
    r"(?P<length>hh|h|ll|l|j|z|t|)(?P<letter>[diouxXcspfFeEgGaA%])|%"
)
# The signed and the unsigned type that printf reads for each length.
_INTEGERS = {
    "hh": ("signed char", "unsigned char"),
    "h": ("short", "unsigned short"),
    "": ("int", "unsigned"),
    "l": ("long", "unsigned long"),
    "ll": ("int64_t", "uint64_t"),
    "j": ("int64_t", "uint64_t"),
    "z": ("intptr_t", "uintptr_t"),
    "t": ("intptr_t", "uintptr_t"),
}
_FAST_PIECES = {
    "u": "decimal",
    "d": "signed_decimal",
    "i": "signed_decimal",
    "x": "hex",
    "#x": "prefixed_hex",
    "s": "string",
}
_WIDE = r"u?int64_t|u?intptr_t|(unsigned )?long"
# The C types that can be judged without a compiler, and the readers that suit each.
_SUITABLE = {
    r"(u?int64_t|(unsigned )?long long( int)?|VkDeviceSize|VkDeviceAddress)": _WIDE,
    r"(u?int(8|16|32|ptr)_t|s?size_t|bool|enum \w+|((un)?signed|char|short|int|long| )+)": (
        r"(?!real|string|pointer).*"
    ),
    r"(float|double)": r"real",
    r"(str|char ?\*)": r"string|pointer",
    r".*\*": f"pointer|string|{_WIDE}",
}


class FormatError(Exception):
    pass


def c_string(text: str) -> str:
    """Quotes text for C."""
    plain = re.compile(r"[ -~]")
    escaped = (
        "\\" + char if char in '"\\?' else char if plain.match(char) else f"\\{ord(char):03o}"
        for char in text
    )
    return '"' + "".join(escaped) + '"'


@dataclass(frozen=True)
class Piece:
    type: str  # a u_trace_piece_type
    text: str  # one character for each byte
    readers: tuple[str, ...] = ()  # for each value: real, string, pointer, or a C integer type


def _expand(macro: re.Match[str]) -> str:
    if not macro[1]:
        return ""
    known = _INTTYPES.fullmatch(macro[1])
    if not known:
        raise FormatError(f"uses {macro[1]}; only the PRI macros of inttypes.h are known")
    return _INTTYPES_LENGTH[known[2]] + known[1]


def _unescape(c_format: str) -> str:
    """The bytes of the string literal whose inside is `c_format`."""
    joined = _MACRO.sub(_expand, c_format)
    if not re.fullmatch(r"""([^"\\\n]|\\[abfnrtv"'\\0-7]|\\x[0-9a-fA-F]{2})*""", joined):
        raise FormatError("is not the inside of a C string; escape its quotes and backslashes")
    return codecs.decode(joined.encode(), "unicode_escape")


def _conversion(options: str, length: str, letter: str) -> Piece:
    stars = ("int",) * options.count("*")
    if letter in "diouxX":
        reader = _INTEGERS[length][letter not in "di"]
        piece_type, length = "other_integer", "ll"
    elif length and not (length == "l" and letter in "fFeEgGaA"):
        raise FormatError(f"has %{length}{letter}, which is not supported; drop the {length}")
    else:
        piece_type, reader = {
            "c": ("other_character", "int"),
            "s": ("other_pointer", "string"),
            "p": ("other_pointer", "pointer"),
        }.get(letter, ("other_real", "real"))
    if fast := _FAST_PIECES.get(options + letter):
        return Piece(fast, "", (reader,))
    return Piece(piece_type, f"%{options}{length}{letter}", (*stars, reader))


def parse(c_format: str) -> list[Piece]:
    text = _unescape(c_format)
    pieces = []
    position = 0
    for match in _CONVERSION.finditer(text):
        if not match["letter"]:
            raise FormatError("has a % that starts no known conversion; write %% for a plain one")
        pieces.append(Piece("literal", text[position : match.start()]))
        if match["letter"] == "%":
            pieces.append(Piece("literal", "%"))
        else:
            pieces.append(_conversion(match["options"], match["length"], match["letter"]))
        position = match.end()
    pieces.append(Piece("literal", text[position:]))
    return [piece for piece in pieces if piece.text or piece.readers] or [Piece("literal", "")]


def suits(reader: str, c_type: str) -> bool:
    """False only if printing a `c_type` through `reader` is certain to be wrong."""
    bare = " ".join(re.sub(r"\b(const|volatile)\b", "", c_type).split())
    for types, readers in _SUITABLE.items():
        if re.fullmatch(types, bare):
            return bool(re.fullmatch(readers, reader))
    return True


class Format:
    """A format that is known to fit `count` values, of type `c_type` if that is given."""

    def __init__(self, c_format: str, count: int, c_type: str | None = None) -> None:
        self.pieces = parse(c_format)
        self.readers = [reader for piece in self.pieces for reader in piece.readers]
        if len(self.readers) != count:
            raise FormatError(
                f"takes {len(self.readers)} value(s) but has {count}; use one conversion for each"
            )
        if c_type and not suits(self.readers[0], c_type):
            raise FormatError(f"cannot print type '{c_type}'; change it, or add a to_prim_type")

    def values(self, expressions: list[str]) -> list[str]:
        pairs = zip(self.readers, expressions, strict=True)
        return [
            f"u_trace_{reader}({expression})"
            if reader in ("real", "string", "pointer")
            else f"U_TRACE_INTEGER({reader}, ({expression}))"
            for reader, expression in pairs
        ]
