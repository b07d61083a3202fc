## Locals start with __, so that they cannot clash with an argument.
<%!
    from u_trace_gen.formats import c_string

    def text(string):
        return f"{{{c_string(string)}, {len(string)}}}"

    def boolean(value):
        return "true" if value else "false"

    def evaluate(args, backend):
        """The expressions of each argument, and the statements to run before and after them."""
        expressions, setup, cleanup = [], [], []
        for arg in args:
            stored = f"(*__{arg.name})" if arg.is_indirect else f"__entry->{arg.name}"
            values = arg.expressions(stored, backend)
            if arg.free_prim_type_func:
                setup.append(f"__typeof__({values[0]}) __converted_{arg.name} = {values[0]}")
                values[0] = f"__converted_{arg.name}"
                cleanup.append(f"{arg.free_prim_type_func}({values[0]})")
            expressions.append(values)
        return expressions, setup, cleanup

    def unpack(tp):
        """Declares the names that a tp_print may use."""
        payload = f"const struct trace_{tp.name} *"
        yield f"U_TRACE_UNUSED {payload}__entry = ({payload})__payload"
        for arg in tp.indirects:
            yield from tp.load_indirect(arg, "__indirect")
            yield f"U_TRACE_UNUSED __typeof__(__captured_{arg.name}) *__{arg.name} = &__captured_{arg.name}"
%>\
<%def name="statements(lines, indent='   ')">\
% for line in lines:
${indent}${line};
% endfor
</%def>\
<%def name="describe(function, fields, setup=(), cleanup=())">\
## `fields` holds a name, a Format, its expressions and an argument, or None, for each field.
static void
${call(function, ["const void *__payload", "U_TRACE_UNUSED const void *__indirect", "U_TRACE_UNUSED enum u_trace_backend_type __backend", "u_trace_sink __sink", "void *__data"])}
{
   static const struct u_trace_piece __pieces[] = {
% for _, format, _, _ in fields:
%   for piece in format.pieces:
      {u_trace_piece_${piece.type}, ${text(piece.text)}},
%   endfor
% endfor
   };
   static const struct u_trace_field __fields[] = {
<% first = 0 %>\
% for name, format, _, arg in fields:
      {${text(name)}, __pieces + ${first}, ${len(format.pieces)}, ${boolean(arg and arg.perfetto_field)}, ${boolean(arg and arg.fuzzy_hash is not None)}},
<% first += len(format.pieces) %>\
% endfor
   };
${statements(setup)}\
   const union u_trace_value __values[] = {
% for value in [value for _, format, expressions, _ in fields for value in format.values(expressions)] or ["{0}"]:
      ${value},
% endfor
   };
   __sink(__data, __fields, ${len(fields)}, __values);
${statements(cleanup)}\
}
</%def>\
/* Generated from ${definition} by drvtrace's u_trace.py. Edit that file instead.
 * Compiles as C11 and as C++17. */
% for header in headers:
#include "${header}"
% endfor

#include "util/perf/u_trace_priv.h"

% if toggles.variable:
uint64_t ${toggles.variable};

static void
__read_${toggles.variable}(void)
{
   static const char *const names[] = {
%   for name in toggles.names:
      "${name}",
%   endfor
      NULL,
   };
   const uint64_t defaults = UINT64_C(0)\
%   for name in toggles.defaults:

      | ${toggles.bit(name)}\
%   endfor
;
   ${toggles.variable} =
      u_trace_parse_toggles("${toggles.variable.upper()}", names, ${len(toggles.names)}, defaults);
}

void
${toggles.variable}_config_variable(void)
{
   static pthread_once_t once = PTHREAD_ONCE_INIT;
   pthread_once(&once, __read_${toggles.variable});
}
% endif

% for callback in dict.fromkeys(tp.tp_perfetto for tp in tracepoints if tp.tp_perfetto):
U_TRACE_EXTERN U_TRACE_CALLBACK __typeof__(${callback}) ${callback};
% endfor

## Without a linkage of their own, so that they keep the one from the driver's header.
% for marker in dict.fromkeys(tp.tp_markers for tp in tracepoints if tp.tp_markers):
__attribute__((format(printf, 3, 4))) void ${marker}(struct u_trace_context *, void *, const char *, ...);
% endfor

% if tracepoints:
%   for tp in tracepoints:
U_TRACE_EXTERN const struct u_tracepoint __tp_${tp.name};
%   endfor

const struct u_tracepoint *const ${table}[] = {
%   for tp in tracepoints:
   &__tp_${tp.name},
%   endfor
};
% endif
% for index, tp in enumerate(tracepoints):
<%
    payload = f"struct trace_{tp.name}"
    cs = "cs" if tp.need_cs_param else "NULL"
    flags = " | ".join(f"(uint16_t)({flag})" for flag in tp.tp_flags) or "0"
    edge, span_name = tp.span()
    printed = tp.can_generate_print()
    unstructured = printed and tp.tp_print
    has_fields = tp.fields and (printed or tp.tp_perfetto or not tp.args)
    fields = f"__describe_{tp.name}" if has_fields else "NULL"
%>
/* ${tp.name} */

%   if has_fields:
<% expressions, setup, cleanup = evaluate(tp.fields, "__backend") %>\
${describe(fields, [(arg.name, arg.format(), values, arg) for arg, values in zip(tp.fields, expressions)], [*unpack(tp), *setup], cleanup)}
%   endif
%   if unstructured:
${describe(f"__print_{tp.name}", [("unstructured", tp.print_format(), tp.tp_print[1:], None)], unpack(tp))}
%   endif
%   if tp.tp_perfetto:
static void
${call(f"__notify_{tp.name}", ["void *pctx", "uint64_t ts_ns", "uint16_t tp_idx", "const void *flush_data", "const void *payload", "const void *indirect"])}
{
   if (U_TRACE_IS_DEFINED(${tp.tp_perfetto}))
${call(f"      {tp.tp_perfetto}", [f"({ctx_type})pctx", "ts_ns", "tp_idx", "flush_data", f"(const {payload} *)payload", "indirect"], ";")}
}
%   endif

%   if tp.is_inline and tp.tp_flags:
const uint16_t __trace_${tp.name}_flags = ${flags};
%   endif
const struct u_tracepoint __tp_${tp.name} = {
   ${text(tp.name)}, "${span_name}", ${index}, ${flags},
   __alignof__(${payload}), ${tp.indirect_offset(len(tp.indirects))},
   ${tp.tp_type}, ${edge}, ${boolean(unstructured)},
   ${f"__print_{tp.name}" if unstructured else fields if printed else "NULL"}, ${fields}, ${f"__notify_{tp.name}" if tp.tp_perfetto else "NULL"},
};

%   if tp.tp_markers:
<%
    marked = [arg for arg in tp.fields if not arg.is_indirect and not arg.is_variable]
    expressions, setup, cleanup = evaluate(marked, "U_TRACE_BACKEND_PRINT")
    label = f'"{tp.name}({",".join(f"{arg.name}={arg.c_format}" for arg in marked)})"'
%>\
static void
__mark_${tp.name}(struct u_trace *ut, void *cs, U_TRACE_UNUSED const ${payload} *__entry)
{
${statements(setup)}\
${call("   u_trace_mark", [tp.tp_markers, "ut->utctx", "cs", label, *sum(expressions, [])], ";")}
${statements(cleanup)}\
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
    parameters = ["void *cs"] * tp.need_cs_param
    parameters += ["U_TRACE_UNUSED " * (arg not in tp.members) + arg.parameter for arg in tp.args]
%>\
void
${call(f"__trace_{tp.name}", ["struct u_trace *ut", "enum u_trace_type enabled_traces", *parameters])}
{
   U_TRACE_UNUSED ${payload} *__entry;
   if (DRVTRACE_UNLIKELY(!(enabled_traces & U_TRACE_TYPE_REQUIRE_QUEUING))) {
%   if tp.tp_markers:
      if (enabled_traces & U_TRACE_TYPE_MARKERS) {
         ${payload} __local;
         __entry = (${payload} *)memset(&__local, 0, sizeof(__local));
${statements(fixed, " " * 9)}\
         __mark_${tp.name}(ut, ${cs}, __entry);
      }
%   endif
      return;
   }

%   for arg in tp.variables:
   const uint64_t __length_${arg.name} = u_trace_length(${arg.length_arg});
%   endfor
   const uint64_t __size = u_trace_record_size(__alignof__(*__entry), ${size});
   if (!u_trace_fits(ut, enabled_traces, ${table}, __size) &&
       !u_trace_make_room(ut, ${table}, __size))
      return;

   __entry = (${payload} *)u_trace_append(ut, ${index}, __size, __alignof__(*__entry));
${statements(fixed)}\
%   for arg in tp.variables:
<% pointer = f"{arg.element_type} *" %>\
%     if loop.first:
   ${pointer}__bytes_${arg.name} = (${pointer})u_trace_part(__entry, ${parts[0]}, 1);
%     else:
   ${pointer}__bytes_${arg.name} = (${pointer})u_trace_part(__bytes_${tp.variables[loop.index - 1].name}, ${sizes[loop.index - 1]}, 8);
   __entry->${arg.name} = __bytes_${arg.name};
%     endif
${statements(arg.store(f"__bytes_{arg.name}", f"__length_{arg.name}"))}\
%   endfor
   u_trace_stamp(ut, ${cs}, __size, ${flags});
%   if tp.indirects:
   if (enabled_traces & U_TRACE_TYPE_INDIRECTS) {
      const struct u_trace_address __addresses[] = {${", ".join(arg.var for arg in tp.indirects)}};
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
