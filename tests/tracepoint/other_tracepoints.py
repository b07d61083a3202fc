"""A second definition file for the same traces, which writes its two files in separate calls."""

import sys

sys.path.insert(0, sys.argv[1])

from u_trace import Tracepoint, TracepointArg, utrace_generate  # noqa: E402

Tracepoint("other", [TracepointArg("uint64_t", "id", '%" PRIu64 "')])
utrace_generate(sys.argv[2], None, "void *context")
utrace_generate(None, sys.argv[3], "void *context")
