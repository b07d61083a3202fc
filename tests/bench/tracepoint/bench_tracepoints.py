"""Begin and end pairs with no payload, twelve bytes and a string."""

import sys

sys.path.insert(0, sys.argv[1])

from u_trace import Header, Tracepoint, TracepointArgStruct, utrace_generate  # noqa: E402
from u_trace import TracepointArg as Arg  # noqa: E402

PAYLOADS = {
    "empty": [],
    "draw": [Arg(type="uint32_t", var=name, c_format="%u") for name in ("count", "vs", "fs")],
    "label": [
        Arg(type="str", var="str", c_format="%s", length_arg="len + 1", copy_func="strncpy"),
        TracepointArgStruct(type="unsigned", var="len"),
    ],
}

Header("string.h")
for name, args in PAYLOADS.items():
    Tracepoint(f"begin_{name}", toggle_name=name)
    Tracepoint(f"end_{name}", toggle_name=name, args=args)

utrace_generate(sys.argv[2], sys.argv[3], "void *context", "bench_tracepoint", list(PAYLOADS))
