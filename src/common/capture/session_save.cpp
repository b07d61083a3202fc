// The session's thread: ticks the sources, ends stalled captures, and saves finished ones.
#include "common/capture/hotkey.hpp"
#include "common/capture/session.hpp"
#include "util/clock.hpp"
#include "util/log.hpp"

#include <algorithm>
#include <cinttypes>

using namespace drvtrace;
using namespace std::chrono_literals;

namespace {

constexpr uint64_t stall_ns = 3 * ns_per_s;
constexpr uint64_t gpu_patience_ns = 60 * ns_per_s;
constexpr uint64_t shutdown_patience_ns = 2 * ns_per_s;
constexpr unsigned max_retries = 16;
constexpr unsigned max_failures = 3;

} // namespace

void
drvtrace_session::time_out_locked()
{
   if (!current || now_ns() < current->last_progress_ns + stall_ns)
      return;
   const bool running = current->state == DRVTRACE_STATE_RUNNING;
   const bool idle = !running && current->request.impatient && current->ends_at_trigger;
   if (idle)
      current->outcome->add_error(
         "the program submitted no GPU work for 3 s; capture while it does");
   // A driver's own controller knows best how long to wait.
   if (idle || (running && !current->controller && !options.per_submit))
      advance_locked(DRVTRACE_STATE_WAITING, nullptr);
}

// Returns whether every source has saved.
bool
drvtrace_session::save(job &capture, bool ended, bool last_call)
{
   for (const drvtrace_source *source : capture.sources) {
      if (std::ranges::count(capture.saved, source) || !(ended || holds_only_the_past(source)))
         continue;
      capture.saved.reserve(capture.sources.size());
      drvtrace_progress progress = DRVTRACE_PROGRESS_DONE;
      try {
         if (source->save)
            progress = source->save(source->data, &capture, last_call);
      } catch (const std::exception &error) {
         guarded([&] { capture.report_error(error.what(), source->name ? source->name : ""); });
      }
      if (progress != DRVTRACE_PROGRESS_PENDING || last_call)
         capture.saved.push_back(source);
      if (progress == DRVTRACE_PROGRESS_RETRY)
         capture.to_retry.push_back(source);
   }
   return ended && capture.saved.size() == capture.sources.size();
}

void
drvtrace_session::retire(const job_ptr &capture)
{
   try {
      if (capture->to_retry.empty())
         capture->finish_chunks();
   } catch (const std::exception &error) {
      guarded([&] { capture->report_error(error.what()); });
   }

   const std::lock_guard lock(mutex);
   unsaved.remove(capture);
   const bool retried = guarded([&] {
      if (capture->to_retry.empty() || capture->cancelled || capture->retries == max_retries ||
          !open || options.per_submit || retry)
         return false;
      const job_ptr again = std::make_shared<job>(options, capture->reason);
      again->config = capture->config;
      again->request = capture->request;
      again->outcome = capture->outcome;
      again->retries = capture->retries + 1;
      // The chunks of one RDF file belong together, so a configured capture is taken whole.
      again->sources = capture->config.empty() ? capture->to_retry : capture->sources;
      if (!again->config.empty())
         configure(*again, {});
      again->window = {.events = capture->window.events, .length = capture->window.length};
      retry = again;
      start_next_locked();
      return true;
   });
   if (retried)
      return;

   capture->outcome->complete();
   if (capture->outcome == latest && !current)
      set_state_locked(capture->cancelled ? DRVTRACE_STATE_READY : DRVTRACE_STATE_COMPLETED);
}

worker::delay
drvtrace_session::work(bool last_call)
{
   for (const drvtrace_source &source : sources) {
      if (source.tick)
         guarded([&] { source.tick(source.data); });
   }

   struct due_capture {
      job_ptr capture;
      bool ended;
      bool overdue;
   };
   std::vector<due_capture> due;
   {
      const std::lock_guard lock(mutex);
      time_out_locked();
      const uint64_t now = now_ns();
      for (const job_ptr &capture : unsaved) {
         const bool ended = capture->state == DRVTRACE_STATE_WAITING;
         if (ended || now >= capture->save_past_at_ns)
            due.push_back(
               {capture, ended, ended && now > capture->last_progress_ns + gpu_patience_ns});
      }
   }

   bool waiting_for_gpu = false;
   for (const auto &[capture, ended, overdue] : due) {
      if (save(*capture, ended, last_call || overdue))
         retire(capture);
      else
         waiting_for_gpu |= ended;
   }
   return waiting_for_gpu ? 2ms : 50ms;
}

void
drvtrace_session::report_unreached_locked()
{
   const event_counts now = read_counts();
   const uint64_t frames = now[DRVTRACE_EVENT_FRAME];
   // Applications make short-lived devices just to look at them.
   if (std::ranges::max(now) == 0)
      return;

   if (options.trigger_frame > frames) {
      log_error("MESA_VK_TRACE_FRAME=%" PRIu64 " was never reached, as the device ended after "
                "%" PRIu64 " frames; set a lower frame",
                *options.trigger_frame, frames);
   } else if (current && current->state != DRVTRACE_STATE_RUNNING && !current->config.empty()) {
      log_error("the configured capture never began, as the device ended after %" PRIu64 " frames, "
                "%" PRIu64 " draws and %" PRIu64 " dispatches; configure an earlier start",
                frames, now[DRVTRACE_EVENT_DRAW], now[DRVTRACE_EVENT_DISPATCH]);
      current->cancelled = true;
   }
}

void
drvtrace_session::shut_down()
{
   std::unique_ptr<drvtrace::hotkey> key;
   std::unique_ptr<drvtrace::worker> thread;
   {
      const std::lock_guard lock(mutex);
      if (!std::exchange(open, false))
         return;
      key = std::move(hotkey);
      thread = std::move(worker);
      report_unreached_locked();
      if (current)
         advance_locked(DRVTRACE_STATE_WAITING, nullptr);
      if (trigger_pending)
         guarded([&] { return save_past_locked(DRVTRACE_REASON_TRIGGER); });
      if (retry)
         retry->outcome->complete();
      if (whole_run) {
         current = std::move(whole_run);
         advance_locked(DRVTRACE_STATE_WAITING, nullptr);
      }
   }
   // Both threads take the lock. This one then stands in for the session's.
   key.reset();
   thread.reset();

   const uint64_t deadline = now_ns() + shutdown_patience_ns;
   unsigned failures = 0;
   for (bool last_call = false; !last_call;) {
      last_call = now_ns() > deadline || failures > max_failures;
      failures += !guarded([&] { return work(last_call), true; });
      if (const std::lock_guard lock(mutex); unsaved.empty())
         break;
      std::this_thread::sleep_for(1ms);
   }
   for (const drvtrace_source &source : sources) {
      if (source.stop)
         guarded([&] { source.stop(source.data); });
   }
}
