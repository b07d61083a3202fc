// Carries records from any thread to the session's, which hands them to the sinks.
//
// A new window opens whenever a sink starts or stops listening. Records bear the window that they
// were made in, and a batch that of its submit, so a sink gets just the work submitted while it
// listened, however late the GPU finishes it.
#pragma once

#include "common/timeline/records.hpp"

#include <atomic>
#include <list>
#include <map>
#include <mutex>
#include <set>

struct drvtrace_submission : drvtrace::batch {
   struct drvtrace_queue *owner = nullptr;
   uint64_t epoch = 0; // differs from the previous submission's if some may have gone unseen
   uint64_t last_time_ns = 0;
   uint64_t spans_dropped = 0;
   std::list<drvtrace_submission>::iterator place;
};

namespace drvtrace {

constexpr size_t max_backlog_bytes = 128 << 20;

// Thread-safe, except that `deliver` and `remove` belong to the session's thread. The lock is held
// only to move or append a record.
class inbox {
public:
   bool active() const { return listeners.load(std::memory_order_relaxed); }

   // The sink first gets the notes and the counters' values. It must live until it is removed.
   void listen(sink &target);
   void stop_listening(sink &target);
   void remove(sink &target);
   // Whether `target` is still to get work that was submitted by `time_ns`.
   bool awaits_work(const sink &target, uint64_t time_ns = UINT64_MAX);
   // Returns the submissions that `target`, if there is one, is still to get afterwards.
   std::vector<submission_info> deliver(const sink *target = nullptr);

   // Returns null if nothing listens, or too many are in flight.
   drvtrace_submission *open_submission(const queue_track &queue);
   // Returns whether the backlog has grown enough to be worth delivering at once.
   bool retire(drvtrace_submission &submission);

   void add_cpu_slice(const char *lasting_name, uint64_t begin_ns);
   void add_submit_slice(const submission_info &submission, std::string_view name);
   void end_frame(event_kind kind, uint64_t frame);
   void set_counter(std::string_view name, uint64_t time_ns, uint64_t bytes);
   void add_dropped(std::string_view reason, uint64_t count);
   void add_note(std::string_view text);

private:
   struct subscription {
      sink *target;
      uint64_t first_window;
      uint64_t end_window = UINT64_MAX;
      bool covers(uint64_t window) const { return window >= first_window && window < end_window; }
   };
   using submission_list = std::list<drvtrace_submission>;

   subscription *subscription_locked(const sink *target);
   std::vector<submission_info> awaited_locked(const sink *target, size_t limit);
   const char *intern_locked(std::string_view text);
   void append_locked(event record);
   void drop_locked(uint64_t in_window, const char *reason, uint64_t count);
   void recycle(submission_list &delivered);

   std::atomic<uint32_t> listeners = 0;

   std::mutex mutex;
   std::vector<subscription> subscriptions;
   uint64_t window = 0;
   uint64_t epoch = 0;
   uint64_t last_id = 0;
   uint64_t last_frame_ns = 0;
   std::set<std::string, std::less<>> names;
   std::map<const char *, uint64_t> counters;
   std::vector<const char *> notes;

   submission_list in_flight; // in the order of their windows
   submission_list retired;
   submission_list spare;
   size_t backlog_bytes = 0;
   size_t spare_bytes = 0;
   std::vector<event> events;
   // By window and reason. Kept apart, so that a full inbox still counts what it refuses.
   std::map<std::pair<uint64_t, const char *>, event> drops;

   std::vector<event> events_in_delivery; // swapped with `events`, to keep the capacity
};

} // namespace drvtrace
