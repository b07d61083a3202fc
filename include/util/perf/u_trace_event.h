/* The event that generated trace_payload_as_extra_* functions fill. C++17.
 *
 * With HAVE_PERFETTO it is the Perfetto SDK's GpuRenderStageEvent. Otherwise it is a
 * u_trace_span_event, whose `info` goes to drvtrace_span_begin or drvtrace_span_end.
 */
#ifndef DRVTRACE_U_TRACE_EVENT_H
#define DRVTRACE_U_TRACE_EVENT_H

#include "drvtrace/timeline.h"
#include "util/perf/u_trace_priv.h"

#include <forward_list>
#include <string>

// Meant for the stack. Allocates only when the values outgrow its own two kilobytes.
class u_trace_span_event {
public:
   static constexpr uint32_t max_args = 64; // the generator allows no more fields than this

   drvtrace_span_info info = {};

   explicit u_trace_span_event(const char *name = nullptr)
   {
      info.name = name;
      info.args = args;
   }
   u_trace_span_event(const u_trace_span_event &) = delete;
   u_trace_span_event &operator=(const u_trace_span_event &) = delete;

   // Copies `value`, but not `name`.
   void add(const char *name, std::string_view value)
   {
      if (info.arg_count < max_args)
         args[info.arg_count++] = {name, keep(value)};
   }

   void add_fields(const u_tracepoint &tp, const void *payload, const void *indirect)
   {
      u_trace_visit_fields(&tp, payload, indirect, add_field, this);
   }

private:
   static void add_field(void *data, const u_trace_field *field, u_trace_text text,
                         u_trace_value value)
   {
      auto &event = *static_cast<u_trace_span_event *>(data);
      const std::string_view name = field->name;
      if (field->perfetto_field && name == "command_buffer_handle")
         event.info.command_buffer = value.integer;
      else if (field->perfetto_field && name == "render_pass_handle")
         event.info.render_pass = value.integer;
      else
         event.add(name.data(), text);
   }

   const char *keep(std::string_view value)
   {
      if (value.size() >= sizeof(storage) - used)
         return long_values.emplace_front(value).c_str();
      char *copy = storage + used;
      copy[value.copy(copy, value.size())] = 0;
      used += value.size() + 1;
      return copy;
   }

   drvtrace_arg args[max_args];
   char storage[2048];
   size_t used = 0;
   std::forward_list<std::string> long_values;
};

#ifdef HAVE_PERFETTO

#if __has_include("util/perf/u_perfetto.h")
#include "util/perf/u_perfetto.h"
#else
#include <perfetto.h>
#endif

using u_trace_extra_event = perfetto::protos::pbzero::GpuRenderStageEvent;

// Leaves out each perfetto_field, which has a setter of its own.
inline void
u_trace_add_extra(u_trace_extra_event *event, const u_tracepoint &tp, const void *payload,
                  const void *indirect)
{
   const auto add = [](void *data, const u_trace_field *field, u_trace_text text, u_trace_value) {
      if (field->perfetto_field)
         return;
      auto *extra = static_cast<u_trace_extra_event *>(data)->add_extra_data();
      extra->set_name(field->name.data, field->name.size);
      extra->set_value(text.data, text.size);
   };
   u_trace_visit_fields(&tp, payload, indirect, add, event);
}

#else

using u_trace_extra_event = u_trace_span_event;

inline void
u_trace_add_extra(u_trace_extra_event *event, const u_tracepoint &tp, const void *payload,
                  const void *indirect)
{
   event->add_fields(tp, payload, indirect);
}

#endif

using trace_payload_as_extra_func = void (*)(u_trace_extra_event *event, const void *payload,
                                             const void *indirect_data);

#endif
