#pragma once

#include "common/capture/capture.hpp"
#include "common/capture/window.hpp"
#include "util/worker.hpp"

#include <list>

namespace drvtrace {

class hotkey;

struct request {
   std::string config;  // JSON; empty for a plain trigger
   uint32_t frames = 0; // 0 means DRVTRACE_FRAMES
   // Someone is waiting for the answer, so an idle application ends the capture.
   bool impatient = false;
};

// A capture, with what the session needs to drive it.
struct job : drvtrace_capture {
   using drvtrace_capture::drvtrace_capture;

   std::vector<const drvtrace_source *> sources;
   drvtrace::request request;

   // Under the session's lock.
   drvtrace_state state = DRVTRACE_STATE_REQUESTED;
   drvtrace::window window;
   const drvtrace_controller *controller = nullptr; // in place of the window
   uint64_t last_progress_ns = trigger_ns;
   uint64_t save_past_at_ns = UINT64_MAX; // sooner than the end
   unsigned retries = 0;

   // The session's thread alone.
   std::vector<const drvtrace_source *> saved;
   std::vector<const drvtrace_source *> to_retry;
};

} // namespace drvtrace

// session.cpp runs the states, session_config.cpp reads requests, and session_save.cpp is the
// session's thread. Methods are thread-safe, and may throw.
struct drvtrace_session {
   explicit drvtrace_session(drvtrace::options options);
   ~drvtrace_session();

   const drvtrace::options options;
   // In a forked child the session is a husk, which must not be used.
   bool inherited() const;

   bool add_source(const drvtrace_source &source);
   bool add_controller(const drvtrace_controller &controller);
   void on_state(void (*changed)(void *, drvtrace_state), void *data);
   // Starts the thread. `trigger_waiting` says that the trigger file was there before us.
   void start(bool trigger_waiting);
   // The application may go on: triggers from now on come in mid-run.
   void release();
   // Completes every capture and stops the thread. The session does nothing afterwards.
   void shut_down();

   void before(drvtrace_event event, void *queue)
   {
      if (is_watched(event, counts[event].load(std::memory_order_relaxed))) [[unlikely]]
         step(event, false, queue);
   }
   void after(drvtrace_event event, void *queue)
   {
      // Not an atomic increment, which would cost more than the rest of the hook.
      const uint64_t count = counts[event].load(std::memory_order_relaxed) + 1;
      counts[event].store(count, std::memory_order_relaxed);
      if (is_watched(event, count)) [[unlikely]]
         step(event, true, queue);
   }
   bool submits_are_frames() const { return !frames_expected.load(std::memory_order_relaxed); }
   void expect_frames();
   void end_frame(void *queue)
   {
      const uint64_t frame = counts[DRVTRACE_EVENT_FRAME].load(std::memory_order_relaxed) + 1;
      for (const drvtrace_source &source : sources) {
         if (source.frame_end)
            source.frame_end(source.data, frame);
      }
      after(DRVTRACE_EVENT_FRAME, queue);
      if (options.trigger_frame == frame || options.hitch_ns) [[unlikely]]
         check_frame_triggers(frame);
   }
   void watch_window(uint32_t window);

   bool trigger(drvtrace_reason reason);
   // Throws, with the cause, if the request is refused.
   std::shared_ptr<drvtrace::outcome> request(drvtrace::request request);
   // Ends the present capture; with `only`, just if that is its outcome.
   void finish(void *queue, bool cancel, const drvtrace::outcome *only = nullptr);
   std::optional<std::vector<std::string>> collect();
   drvtrace_state state() const { return current_state; }

   // Runs the sources' tick soon.
   void wake();
   // The same if the lock is free, for a hook that may be under a driver's lock.
   void try_wake();

private:
   using job = drvtrace::job;
   using job_ptr = std::shared_ptr<job>;

   bool is_watched(drvtrace_event event, uint64_t count) const
   {
      return count >= watch_from[event].load(std::memory_order_relaxed);
   }
   drvtrace::event_counts read_counts() const;
   void check_frame_triggers(uint64_t frame);
   [[gnu::cold]] void step(drvtrace_event event, bool after, void *queue) noexcept;
   void step_locked(drvtrace_event event, bool after, void *queue);
   void watch_locked();
   void set_state_locked(drvtrace_state state);
   void advance_locked(drvtrace_state target, void *queue);
   void launch_locked(const job_ptr &capture);
   void start_next_locked();
   void trigger_locked();
   bool save_past_locked(drvtrace_reason reason);

   job_ptr make_job(drvtrace_reason reason, drvtrace::request request = {});
   // `counts` says which starts have passed.
   void configure(job &capture, const drvtrace::event_counts &counts);

   drvtrace::worker::delay work(bool last_call);
   void time_out_locked();
   bool save(job &capture, bool ended, bool last_call);
   void retire(const job_ptr &capture);
   void report_unreached_locked();

   std::atomic<uint64_t> counts[drvtrace::event_kinds] = {};
   std::atomic<uint64_t> watch_from[drvtrace::event_kinds];
   std::atomic<bool> frames_expected = false;
   std::atomic<uint64_t> last_frame_ns = 0;
   std::atomic<drvtrace_state> current_state = DRVTRACE_STATE_READY;
   const uint32_t generation;

   // Fixed once started.
   std::vector<drvtrace_source> sources;
   std::vector<drvtrace_controller> controllers;

   // Recursive, since callbacks may request, cancel and collect.
   std::recursive_mutex mutex;
   std::vector<std::pair<void (*)(void *, drvtrace_state), void *>> state_callbacks;
   bool open = false;
   bool released = false;
   bool advancing = false;
   bool trigger_pending = false;
   job_ptr current; // requested, preparing or running
   job_ptr whole_run;
   job_ptr retry;
   std::list<job_ptr> unsaved;
   std::shared_ptr<drvtrace::outcome> latest;
   uint32_t reasons_saved = 0;
   unsigned hitches_saved = 0;
   uint64_t last_hitch_ns = 0;
   std::unique_ptr<drvtrace::hotkey> hotkey;

   std::unique_ptr<drvtrace::worker> worker;
};

namespace drvtrace {

// For sources and controllers.
template <typename Item>
const Item *
find_named(const std::vector<Item> &items, std::string_view name)
{
   for (const Item &item : items) {
      if (item.name && name == item.name)
         return &item;
   }
   return nullptr;
}

inline bool
holds_only_the_past(const drvtrace_source *source)
{
   return !source->begin && !source->end;
}

} // namespace drvtrace
