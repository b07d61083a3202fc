/* Generated from ${definition} by drvtrace's u_trace.py. Edit that file instead.
 * C++. Include the tracepoints' own header first. */
#ifndef ${guard}
#define ${guard}

% for header in headers:
#include "${header}"
% endfor

#include "util/perf/u_trace_event.h"

// Indexed by tp_idx.
[[maybe_unused]] static const char *const ${basename}_names[] = {
% for tp in tracepoints:
   "${tp.name}",
% endfor
% if not tracepoints:
   nullptr,
% endif
};
% for tp in tracepoints:

extern "C" const u_tracepoint __tp_${tp.name};

static inline void
${call(f"trace_payload_as_extra_{tp.name}", ["u_trace_extra_event *event", f"const struct trace_{tp.name} *payload", "const void *indirect_data"])}
{
%   if tp.tp_perfetto and any(arg.perfetto_field for arg in tp.fields):
#ifdef HAVE_PERFETTO
%     for arg in tp.fields:
%       if arg.perfetto_field:
%         for statement in tp.load_indirect(arg, "indirect_data") if arg.is_indirect else ():
   ${statement};
%         endfor
<% stored = f"__captured_{arg.name}" if arg.is_indirect else f"payload->{arg.name}" %>\
${call(f"   event->set_{arg.name}", arg.expressions(stored, "U_TRACE_BACKEND_PERFETTO"), ";")}
%       endif
%     endfor
#endif
%   endif
${call("   u_trace_add_extra", ["event", f"__tp_{tp.name}", "payload", "indirect_data"], ";")}
}
% endfor

#endif
