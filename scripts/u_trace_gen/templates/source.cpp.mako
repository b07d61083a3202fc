## Locals start with __, so that they cannot clash with an argument.
<%def name="describe(function, fields, setup=(), cleanup=())">\
## `fields` holds a name, a Format, its expressions and an argument, or None, for each field.
static void
${call(f"{function}", ["const void *__payload", "[[maybe_unused]] const void *__indirect", "[[maybe_unused]] u_trace_backend_type __backend", "u_trace_sink __sink", "void *__data"])}
{
   static constexpr u_trace_piece __pieces[] = {
% for _, format, _, _ in fields:
%   for piece in format.pieces:
      {u_trace_piece_type::${piece.type}, ${c_string(piece.text)}},
%   endfor
% endfor
   };
   static constexpr u_trace_field __fields[] = {
<% first = 0 %>\
% for name, format, _, arg in fields:
      {"${name}", __pieces + ${first}, ${len(format.pieces)}, ${str(bool(arg and arg.perfetto_field)).lower()}, ${str(bool(arg and arg.fuzzy_hash)).lower()}},
<% first += len(format.pieces) %>\
% endfor
   };
% for statement in setup:
   ${statement};
% endfor
   const u_trace_value __values[] = {
% for value in [value for _, format, expressions, _ in fields for value in format.values(expressions)] or ["{}"]:
      ${value},
% endfor
   };
   __sink(__data, {__fields, ${len(fields)}, __values});
% for statement in cleanup:
   ${statement};
% endfor
}
</%def>\
<%!
    def evaluate(tp, args, backend):
        """The expressions of each argument, and the statements to run before and after them."""
        expressions, setup, cleanup = [], [], []
        for arg in args:
            stored = f"(*__{arg.name})" if arg.is_indirect else f"__entry->{arg.name}"
            values = arg.expressions(stored, backend)
            if arg.free_prim_type_func:
                setup.append(f"auto __converted_{arg.name} = {values[0]}")
                values[0] = f"__converted_{arg.name}"
                cleanup.append(f"{arg.free_prim_type_func}({values[0]})")
            expressions.append(values)
        return expressions, setup, cleanup

    def unpack(tp):
        """Declares the names that a tp_print may use."""
        yield f"[[maybe_unused]] const auto *__entry = static_cast<const struct trace_{tp.name} *>(__payload)"
        for arg in tp.indirects:
            yield f"const auto __captured_{arg.name} = {tp.stored(arg, '__entry', '__indirect')}"
            yield f"[[maybe_unused]] const auto *__{arg.name} = &__captured_{arg.name}"
%>\
/* Generated from ${definition} by drvtrace's u_trace.py. Edit that file instead. */
#ifndef __cplusplus
#error "This file is C++: name it .cpp in the build."
#endif

% for header in headers:
#include "${header}"
% endfor

#include "util/perf/u_trace_priv.h"

% if toggles.variable:
uint64_t ${toggles.variable};

void
${toggles.variable}_config_variable(void)
{
   static constexpr const char *names[] = {
%   for name in toggles.names:
      "${name}",
%   endfor
      nullptr,
   };
   constexpr uint64_t defaults = uint64_t(0)\
%   for name in toggles.defaults:

      | ${toggles.bit(name)}\
%   endfor
;
   [[maybe_unused]] static const uint64_t once = ${toggles.variable} =
      u_trace_parse_toggles("${toggles.variable.upper()}", names, ${len(toggles.names)}, defaults);
}
% endif

% if any(tp.tp_perfetto for tp in tracepoints):
// A driver that is built without the Perfetto SDK need not define its callbacks.
#ifndef HAVE_PERFETTO
extern "C" {
%   for callback in dict.fromkeys(tp.tp_perfetto for tp in tracepoints if tp.tp_perfetto):
__attribute__((weak)) decltype(${callback}) ${callback};
%   endfor
}
#endif
% endif

## Without a linkage of their own, so that they keep the one from the driver's header.
% for marker in dict.fromkeys(tp.tp_markers for tp in tracepoints if tp.tp_markers):
__attribute__((format(printf, 3, 4))) void ${marker}(struct u_trace_context *, void *, const char *, ...);
% endfor

% if tracepoints:
%   for tp in tracepoints:
extern "C" const u_tracepoint __tp_${tp.name};
%   endfor

const u_tracepoint *const ${table}[] = {
%   for tp in tracepoints:
   &__tp_${tp.name},
%   endfor
};
% endif
% for index, tp in enumerate(tracepoints):
<%
    payload = f"struct trace_{tp.name}"
    cs = "cs" if tp.need_cs_param else "nullptr"
    flags = " | ".join(f"uint16_t({flag})" for flag in tp.tp_flags) or "0"
    flags = f"uint16_t({flags})" if len(tp.tp_flags) > 1 else flags
    edge, span_name = tp.span()
    printed = tp.can_generate_print()
    unstructured = bool(printed and tp.tp_print)
    has_fields = bool(tp.fields and (printed or tp.tp_perfetto or not tp.args))
    fields = f"__describe_{tp.name}" if has_fields else "nullptr"
%>
// ${tp.name}

%   if has_fields:
<% expressions, setup, cleanup = evaluate(tp, tp.fields, "__backend") %>\
${describe(fields, [(arg.name, arg.format(), values, arg) for arg, values in zip(tp.fields, expressions)], [*unpack(tp), *setup], cleanup)}
%   endif
%   if unstructured:
${describe(f"__print_{tp.name}", [("unstructured", tp.print_format(), tp.tp_print[1:], None)], unpack(tp))}
%   endif
%   if tp.tp_perfetto:
static void
${call(f"__notify_{tp.name}", ["void *pctx", "uint64_t ts_ns", "uint16_t tp_idx", "const void *flush_data", "const void *payload", "const void *indirect"])}
{
${call("   u_trace_notify", [tp.tp_perfetto, "pctx", "ts_ns", "tp_idx", "flush_data", "payload", "indirect"], ";")}
}
%   endif

%   if tp.is_inline and tp.tp_flags:
const uint16_t __trace_${tp.name}_flags = ${flags};
%   endif
const u_tracepoint __tp_${tp.name} = {
   "${tp.name}", "${span_name}", ${index}, ${flags},
   alignof(${payload}), ${tp.indirect_offset(len(tp.indirects))},
   ${tp.tp_type}, ${edge}, ${str(unstructured).lower()},
   ${f"__print_{tp.name}" if unstructured else fields if printed else "nullptr"}, ${fields}, ${f"__notify_{tp.name}" if tp.tp_perfetto else "nullptr"},
};

%   if tp.tp_markers:
<%
    marked = [arg for arg in tp.fields if not arg.is_indirect and not arg.is_variable]
    expressions, setup, cleanup = evaluate(tp, marked, "U_TRACE_BACKEND_PRINT")
    text = f'"{tp.name}({",".join(f"{arg.name}={arg.c_format}" for arg in marked)})"'
%>\
static void
__mark_${tp.name}(struct u_trace *ut, void *cs, [[maybe_unused]] const ${payload} *__entry)
{
%     for statement in setup:
   ${statement};
%     endfor
${call(f"   {tp.tp_markers}", ["ut->utctx", "cs", text, *sum(expressions, [])], ";")}
%     for statement in cleanup:
   ${statement};
%     endfor
}
%   endif

<%
    fixed = [statement for arg in tp.members if not arg.is_variable
             for statement in arg.store(f"__entry->{arg.name}", arg.length_arg)]
    # A string has a byte more, for its terminator. Each later part starts on a multiple of 8.
    sizes = [f"__length_{arg.name}" + " + 1" * (arg.type == "str") for arg in tp.variables]
    parts = [f"offsetof({payload}, {arg.name})" for arg in tp.variables[:1]] + sizes[:1]
    parts += [f"7 + {size}" for size in sizes[1:]]
    size = " + ".join(parts) or (f"sizeof({payload})" if tp.members else "0")
%>\
void
${call(f"__trace_{tp.name}", ["struct u_trace *ut", "enum u_trace_type enabled_traces", *(("[[maybe_unused]] " if "cs" != name else "") + parameter for name, parameter in zip(tp.parameter_names(), tp.parameters()))])}
{
   if (DRVTRACE_UNLIKELY(!(enabled_traces & U_TRACE_TYPE_REQUIRE_QUEUING))) {
%   if tp.tp_markers:
      if (enabled_traces & U_TRACE_TYPE_MARKERS) {
         ${payload} __local = {}, *__entry = &__local;
%     for statement in fixed:
         ${statement};
%     endfor
         __mark_${tp.name}(ut, ${cs}, __entry);
      }
%   endif
      return;
   }

%   for arg in tp.variables:
   const uint64_t __length_${arg.name} = u_trace_length(${arg.length_arg});
%   endfor
   const uint64_t __size = u_trace_record_size(alignof(${payload}), ${size});
   if (DRVTRACE_UNLIKELY(!u_trace_fits(ut, enabled_traces, ${table}, __size)))
${call(f"      return u_trace_retry<__trace_{tp.name}, {table}>", ["ut", "enabled_traces", "__size", *tp.parameter_names()], ";")}

   [[maybe_unused]] auto *__entry =
      static_cast<${payload} *>(u_trace_append(ut, ${index}, __size, alignof(${payload})));
%   for statement in fixed:
   ${statement};
%   endfor
%   for arg in tp.variables:
%     if loop.first:
   auto *__bytes_${arg.name} = u_trace_part<${arg.element_type}>(__entry, ${parts[0]}, 1);
%     else:
   auto *__bytes_${arg.name} = u_trace_part<${arg.element_type}>(__bytes_${tp.variables[loop.index - 1].name}, ${sizes[loop.index - 1]}, 8);
   __entry->${arg.name} = __bytes_${arg.name};
%     endif
%     for statement in arg.store(f"__bytes_{arg.name}", f"__length_{arg.name}"):
   ${statement};
%     endfor
%   endfor
   u_trace_stamp(ut, ${cs}, __size, ${flags});
%   if tp.indirects:
   if (enabled_traces & U_TRACE_TYPE_INDIRECTS) {
      const u_trace_address __addresses[] = {${", ".join(arg.var for arg in tp.indirects)}};
      const uint32_t __sizes[] = {${", ".join(f"sizeof({arg.type})" for arg in tp.indirects)}};
      u_trace_capture_indirects(ut, ${cs}, __addresses, __sizes, ${len(tp.indirects)});
   }
%   endif
%   if tp.tp_markers:
   if (enabled_traces & U_TRACE_TYPE_MARKERS)
      __mark_${tp.name}(ut, ${cs}, __entry);
%   endif
}
% endfor
