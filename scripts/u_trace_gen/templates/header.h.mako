<%! import re %>\
/* Generated from ${definition} by drvtrace's u_trace.py. Edit that file instead. */
#ifndef ${guard}
#define ${guard}

% for header in headers:
#include "${header}"
% endfor

#include "util/perf/u_trace_record.h"

#ifdef __cplusplus
extern "C" {
#endif
/* Each function has the name of its payload's structure. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"
% if exported:
#pragma GCC visibility push(default)
% endif

<%
    # C would confine a structure that is first named in a prototype to that prototype.
    parameters = [ctx_param] + [arg.parameter for tp in tracepoints for arg in tp.args]
    pointed_to = re.findall(r"\b(struct \w+) *\*", " ".join(parameters))
%>\
% for declaration in dict.fromkeys(declarations + pointed_to):
${declaration};
% endfor

% if toggles.variable:
%   if toggles.names:
__extension__ enum ${toggles.variable.lower()} {
%     for name in toggles.names:
   ${toggles.bit(name)} = 1ull << ${loop.index},
%     endfor
};
%   endif

/* The toggles that are on: none, until ${toggles.variable}_config_variable is called. */
extern uint64_t ${toggles.variable};

/* Applies ${toggles.variable.upper()} to the defaults, the first time. Thread-safe. */
void ${toggles.variable}_config_variable(void);
% endif
% if tracepoints:

extern const struct u_tracepoint *const ${table}[];
% endif
% for index, tp in enumerate(tracepoints):

/* ${tp.name} */

struct trace_${tp.name} {
%   for arg in tp.members:
%     if not arg.is_variable:
   ${arg.member};
%     endif
%   endfor
%   for arg in tp.variables[1:]:
   const ${arg.element_type} *${arg.name};
%   endfor
%   if all(arg.is_variable for arg in tp.members):
   uint8_t unused_;
%   endif
%   if tp.variables:
   ${tp.variables[0].member};
%   endif
};

%   if tp.tp_perfetto:
${call(f"void {tp.tp_perfetto}", [ctx_param, "uint64_t ts_ns", "uint16_t tp_idx", "const void *flush_data", f"const struct trace_{tp.name} *payload", "const void *indirect_data"], ";")}
%   endif
${call(f"void __trace_{tp.name}", ["struct u_trace *ut", "enum u_trace_type enabled_traces", *tp.parameters()], ";")}
%   if tp.is_inline and tp.tp_flags:
extern const uint16_t __trace_${tp.name}_flags;
%   endif

U_TRACE_INLINE void
${call(f"trace_{tp.name}", ["struct u_trace *ut", *tp.parameters()])}
{
   const enum u_trace_type enabled_traces = u_trace_enabled_traces(ut->utctx);
%   if toggles.variable and tp.toggle_name:
   if (!DRVTRACE_UNLIKELY(enabled_traces) || !(${toggles.variable} & ${toggles.bit(tp.toggle_name)}))
%   else:
   if (!DRVTRACE_UNLIKELY(enabled_traces))
%   endif
      return;
%   if tp.is_inline:

%     if tp.members:
   struct trace_${tp.name} *__entry;
   const size_t __size = u_trace_record_size(__alignof__(*__entry), sizeof(*__entry));
%     else:
   const size_t __size = u_trace_record_size(1, 0);
%     endif
   if (u_trace_fits(ut, enabled_traces, ${table}, __size)) {
%     if tp.members:
      __entry = (__typeof__(__entry))u_trace_append(ut, ${index}, __size, __alignof__(*__entry));
%     else:
      u_trace_append(ut, ${index}, __size, 1);
%     endif
%     for arg in tp.members:
      __entry->${arg.name} = ${arg.var};
%     endfor
      u_trace_stamp(ut, ${"cs" if tp.need_cs_param else "NULL"}, __size, ${f"__trace_{tp.name}_flags" if tp.tp_flags else 0});
      return;
   }
%   endif
${call(f"   __trace_{tp.name}", ["ut", "enabled_traces", *tp.parameter_names()], ";")}
}
% endfor

% if exported:
#pragma GCC visibility pop
% endif
#pragma GCC diagnostic pop
#ifdef __cplusplus
}
#endif

${additional_code}

#endif
