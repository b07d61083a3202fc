"""Usage: my_tracepoints.py GENERATOR_DIR SOURCE HEADER"""

import sys

sys.path.insert(0, sys.argv[1])

from u_trace import Tracepoint, TracepointArg, utrace_generate  # noqa: E402

Tracepoint("begin_draw")
Tracepoint("end_draw", [TracepointArg("uint32_t", "vertices", "%u")])
utrace_generate(sys.argv[2], sys.argv[3], "void *device")
