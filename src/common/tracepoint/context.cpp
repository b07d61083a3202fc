#include "common/tracepoint/context.hpp"

#include "util/log.hpp"

using namespace drvtrace;
using namespace drvtrace::tracepoint;
using namespace std::chrono_literals;

void
u_trace_state::flush(const batch &flushed)
{
   const std::lock_guard lock(mutex);
   queue.push_back(flushed);
   waiting_events += u_trace_num_events(&flushed.events);
   unresolved++;
}

void
u_trace_state::process(bool ends_frame)
{
   const std::lock_guard lock(mutex);
   if (ends_frame && queue.empty() && thread) {
      queue.emplace_back();
      unresolved++;
   }
   if (queue.empty())
      return;
   queue.back().ends_frame |= ends_frame;
   released = queue.size();

   if (!thread)
      thread.emplace("drvtrace-events", [this] { return work(); });
   else if (is_asleep)
      thread->wake();
   is_asleep = false;
}

worker::delay
u_trace_state::work()
{
   {
      const std::lock_guard lock(mutex);
      is_asleep = !released;
      if (is_asleep)
         return 1h;
      // This allocates nothing once all are released, so finish ends even when memory has run out.
      taken.assign(queue.begin() + released, queue.end());
      taken.swap(queue);
      taken.resize(std::exchange(released, 0));
   }
   for (batch &next : taken) {
      const uint32_t events = u_trace_num_events(&next.events);
      resolver.resolve(next);
      waiting_events -= events;
      unresolved--;
   }
   resolver.write_out();
   {
      const std::lock_guard lock(mutex);
      idle.notify_all();
   }
   // Looking again soon spares a busy application the system call that would wake this thread.
   return 1ms;
}

void
u_trace_state::finish()
{
   guarded([&] { process(false); });
   if (thread) {
      thread->wake();
      std::unique_lock lock(mutex);
      idle.wait(lock, [this] { return !backlog(); });
   }
   thread.reset();
   // Any are left only if no thread could be started.
   for (batch &next : queue)
      resolver.resolve(next);
   resolver.end_frame();
   report_dropped();
}

void
u_trace_state::report_full()
{
   log_error_once("dropping tracepoints while %zu wait for the GPU or for the output; send the "
                  "output to a file, or turn some tracepoints off",
                  max_waiting_events);
}

void
u_trace_state::count_dropped(uint32_t count)
{
   total_dropped += count;
   newly_dropped += count;
}

uint64_t
u_trace_state::take_dropped()
{
   return newly_dropped.load(std::memory_order_relaxed) ? newly_dropped.exchange(0) : 0;
}

void
u_trace_state::report_dropped()
{
   if (const uint64_t count = total_dropped.exchange(0))
      log_error("%" PRIu64 " tracepoints were dropped in all", count);
}

uint64_t
drvtrace::tracepoint::flush(u_trace &ut, void *flush_data, uint32_t frame, bool free_data,
                            listener *observer)
{
   u_trace_context *utctx = ut.utctx;
   u_trace_state *state = own_state(*utctx);
   const uint64_t dropped = state ? state->take_dropped() : 0;
   if (!state || !(u_trace_has_points(&ut) || free_data || observer || dropped))
      return 0;

   const batch flushed = {.events = ut,
                          .flush_data = flush_data,
                          .observer = observer,
                          .dropped = dropped,
                          .frame = frame,
                          .enabled_traces = u_trace_enabled_traces(utctx),
                          .free_data = free_data};
   u_trace_init(&ut, utctx);
   // If this fails the buffers are leaked, since the GPU may still write to them.
   guarded([&] { state->flush(flushed); });
   return dropped;
}

void
drvtrace::tracepoint::after_flushes(u_trace_context &utctx, std::function<void()> task) noexcept
{
   struct runner final : listener {
      std::function<void()> task;
      void on_event(const event &) override {}
      void on_end() noexcept override
      {
         guarded(task);
         delete this;
      }
   };
   if (u_trace_state *state = own_state(utctx)) {
      guarded([&] {
         auto observer = std::make_unique<runner>();
         observer->task = std::move(task);
         state->flush({.observer = observer.get()});
         std::ignore = observer.release();
      });
   }
}

void
u_trace_flush(u_trace *ut, void *flush_data, uint32_t frame_nr, bool free_data)
{
   flush(*ut, flush_data, frame_nr, free_data, nullptr);
}

void
u_trace_context_process(u_trace_context *utctx, bool eof)
{
   if (u_trace_state *state = own_state(*utctx))
      guarded([&] { state->process(eof); });
}
