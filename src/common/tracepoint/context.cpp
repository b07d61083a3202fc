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

bool
u_trace_state::drop(uint32_t count)
{
   if (!dropped_events.fetch_add(count)) {
      log_error_once("dropping tracepoints while %zu wait for the GPU or for the output; send the "
                     "output to a file, or turn some tracepoints off",
                     max_waiting_events);
   }
   return true;
}

void
u_trace_state::report_dropped()
{
   if (const size_t count = dropped_events.exchange(0))
      log_error("%zu tracepoints were dropped, as too many were waiting", count);
}

void
drvtrace::tracepoint::flush(u_trace &ut, void *flush_data, uint32_t frame, bool free_data,
                            listener *observer)
{
   u_trace_context *utctx = ut.utctx;
   if (!utctx->state || !utctx->state->is_ours() ||
       !(u_trace_has_points(&ut) || free_data || observer))
      return;

   const batch flushed = {ut,    flush_data, observer,
                          frame, free_data,  u_trace_perfetto_active(utctx)};
   u_trace_init(&ut, utctx);
   // If this fails the buffers are leaked, since the GPU may still write to them.
   guarded([&] { utctx->state->flush(flushed); });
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
   guarded([&] {
      auto observer = std::make_unique<runner>();
      observer->task = std::move(task);
      u_trace empty;
      u_trace_init(&empty, &utctx);
      flush(empty, nullptr, U_TRACE_FRAME_UNKNOWN, false, observer.release());
   });
}

void
u_trace_flush(u_trace *ut, void *flush_data, uint32_t frame_nr, bool free_data)
{
   flush(*ut, flush_data, frame_nr, free_data, nullptr);
}

void
u_trace_context_process(u_trace_context *utctx, bool eof)
{
   if (utctx->state && utctx->state->is_ours())
      guarded([&] { utctx->state->process(eof); });
}
