// What the contexts of a process share: the settings, the outputs, the Perfetto switch and exit.
#include "common/tracepoint/context.hpp"
#include "common/tracepoint/variables.hpp"
#include "util/log.hpp"

#include <list>

namespace drvtrace::tracepoint {
namespace {

using namespace std::chrono_literals;

constexpr uint32_t unread = UINT32_MAX;
constexpr auto exit_patience = 2s;

struct process_state {
   std::mutex mutex;
   u_trace_state *contexts = nullptr;
   std::list<text_output> *outputs = nullptr;
   uint32_t next_context_id = 0;
   uint32_t perfetto_count = 0;
};

constinit std::atomic<uint32_t> enabled_traces = unread;
constinit process_state process;

void
forget_parent()
{
   for (u_trace_state *state = process.contexts; state; state = state->next)
      state->utctx.enabled_traces = 0;
   new (&process) process_state;
}

std::unique_lock<std::mutex>
lock_process()
{
   [[maybe_unused]] static const int once = pthread_atfork(nullptr, nullptr, forget_parent);
   return std::unique_lock(process.mutex);
}

uint32_t
traces_from_environment()
{
   if (enabled_traces == unread)
      enabled_traces = guarded(read_enabled_traces);
   return enabled_traces;
}

void
update_enabled(u_trace_state &state)
{
   // A driver that only emits markers has no buffers.
   const bool active =
      (state.wants_perfetto || process.perfetto_count) && state.utctx.create_buffer;
   const uint32_t others = u_trace_enabled_traces(&state.utctx) & ~U_TRACE_TYPE_PERFETTO_ACTIVE;
   __atomic_store_n(&state.utctx.enabled_traces,
                    others | (active ? U_TRACE_TYPE_PERFETTO_ACTIVE : 0), __ATOMIC_RELAXED);
}

void
change_perfetto_count(int change)
{
   const auto lock = lock_process();
   if (change > 0 || process.perfetto_count)
      process.perfetto_count += change;
   for (u_trace_state *state = process.contexts; state; state = state->next)
      update_enabled(*state);
}

// Prints what was flushed, for as long as the GPU keeps finishing batches.
void
drain_at_exit()
{
   const auto lock = lock_process();
   const auto backlog = [] {
      size_t batches = 0;
      for (u_trace_state *state = process.contexts; state; state = state->next)
         batches += state->backlog();
      return batches;
   };
   for (u_trace_state *state = process.contexts; state; state = state->next)
      guarded([&] { state->process(true); });

   // Other threads may go on submitting, so only a new low counts as progress.
   size_t least = backlog();
   for (auto waited = 0ms; least && waited < exit_patience; waited += 1ms) {
      std::this_thread::sleep_for(1ms);
      if (const size_t now = backlog(); now < least) {
         least = now;
         waited = 0ms;
      }
   }
   if (least) {
      log_error("exiting while the GPU is busy or hung, so the last batches are not printed; wait "
                "for the device before exiting");
   }
   for (u_trace_state *state = process.contexts; state; state = state->next) {
      state->resolver.write_out();
      state->report_dropped();
   }
}

void
close_outputs(bool is_unloading)
{
   const std::lock_guard lock(process.mutex);
   if (!process.outputs)
      return;
   for (text_output &output : *process.outputs) {
      guarded([&] { output.close(); });
      if (is_unloading)
         output.keep_claim();
   }
   if (!process.contexts)
      delete std::exchange(process.outputs, nullptr);
}

// Later than every atexit handler and static destructor of the application, which may still trace.
[[gnu::destructor]] void
close_at_unload()
{
   close_outputs(true);
}

text_output &
find_output(uint32_t traces, uint32_t context_id)
{
   if (!process.outputs)
      process.outputs = new std::list<text_output>;
   const std::string path = read_trace_path(context_id);
   for (text_output &output : *process.outputs) {
      if (output.requested_path == path)
         return output;
   }
   const text_format format = traces & U_TRACE_TYPE_JSON  ? text_format::json
                              : traces & U_TRACE_TYPE_CSV ? text_format::csv
                                                          : text_format::plain;
   return process.outputs->emplace_back(path, format);
}

void
add_context(u_trace_context &utctx)
{
   const uint32_t traces = traces_from_environment();
   const auto lock = lock_process();
   // A context that only records, or only emits markers, needs neither a number nor a file.
   const bool resolves = utctx.read_timestamp;
   const uint32_t id = resolves ? process.next_context_id++ : 0;
   text_output *output =
      resolves && traces & U_TRACE_TYPE_PRINT ? &find_output(traces, id) : nullptr;
   if (traces & (U_TRACE_TYPE_PRINT | U_TRACE_TYPE_RANGES)) {
      // Registered after the driver's own handlers, so that it runs while the driver still works.
      // Unlike atexit, a destructor is tied to this library's unloading under sanitizers too.
      static const struct exit_handler {
         ~exit_handler() { drain_at_exit(); }
      } handler;
   }

   utctx.state = new u_trace_state(utctx, output, id);
   utctx.state->next = std::exchange(process.contexts, utctx.state);
   utctx.enabled_traces = traces;
   update_enabled(*utctx.state);
}

} // namespace
} // namespace drvtrace::tracepoint

using namespace drvtrace;
using namespace drvtrace::tracepoint;

void
u_trace_state_init()
{
   traces_from_environment();
}

void
u_trace_state_reset()
{
   close_outputs(false);
   const auto lock = lock_process();
   process.next_context_id = 0;
   enabled_traces = unread;
}

bool
u_trace_is_enabled(u_trace_type type)
{
   const uint32_t wanted = type & ~U_TRACE_TYPE_PERFETTO_ACTIVE;
   return (traces_from_environment() & wanted) == wanted;
}

void
u_trace_context_init(u_trace_context *utctx, void *pctx, uint32_t timestamp_size_bytes,
                     uint32_t max_indirect_size_bytes, u_trace_create_buffer create_buffer,
                     u_trace_delete_buffer delete_buffer, u_trace_record_ts record_timestamp,
                     u_trace_read_ts read_timestamp, u_trace_capture_data capture_data,
                     u_trace_get_data get_data, u_trace_delete_flush_data delete_flush_data)
{
   *utctx = {
      .pctx = pctx,
      .create_buffer = create_buffer,
      .delete_buffer = delete_buffer,
      .record_timestamp = record_timestamp,
      .read_timestamp = read_timestamp,
      .capture_data = capture_data,
      .get_data = get_data,
      .delete_flush_data = delete_flush_data,
      .timestamp_size_bytes = std::max(timestamp_size_bytes, 1u),
      .max_indirect_size_bytes = max_indirect_size_bytes,
   };
   guarded([&] { add_context(*utctx); });
}

void
u_trace_context_fini(u_trace_context *utctx)
{
   u_trace_state *state = own_state(*utctx);
   if (!state)
      return;
   state->finish();
   {
      const auto lock = lock_process();
      u_trace_state **link = &process.contexts;
      while (*link != state)
         link = &(*link)->next;
      *link = state->next;
   }
   delete state;
   utctx->state = nullptr;
   utctx->enabled_traces = 0;
}

void
u_trace_context_set_perfetto(u_trace_context *utctx, bool active)
{
   if (!own_state(*utctx))
      return;
   const auto lock = lock_process();
   utctx->state->wants_perfetto = active;
   update_enabled(*utctx->state);
}

void
u_trace_perfetto_start()
{
   change_perfetto_count(1);
}

void
u_trace_perfetto_stop()
{
   change_perfetto_count(-1);
}
