#include "common/timeline/inbox.hpp"

#include "util/clock.hpp"
#include "util/log.hpp"
#include "util/process.hpp"

namespace drvtrace {
namespace {

constexpr size_t max_in_flight = 1 << 16;
constexpr size_t max_events = 1 << 19;
constexpr size_t max_names = 4096;
constexpr size_t max_spare_bytes = 32 << 20;
constexpr size_t max_idle_spare_bytes = 1 << 20;
constexpr size_t prompt_delivery_bytes = 512 << 10;

constexpr const char *backlog_full = "work arrived faster than it could be written";

} // namespace

inbox::subscription *
inbox::subscription_locked(const sink *target)
{
   const auto found = std::ranges::find(subscriptions, target, &subscription::target);
   return found == subscriptions.end() ? nullptr : &*found;
}

void
inbox::listen(sink &target)
{
   const std::lock_guard lock(mutex);
   subscriptions.push_back({&target, ++window});
   const uint64_t now = now_ns();
   if (!listeners++) {
      epoch++;
      last_frame_ns = now;
   }
   for (const char *note : notes)
      append_locked({.kind = event_kind::note, .name = note, .end_ns = now});
   for (const auto &[name, bytes] : counters)
      append_locked({.kind = event_kind::counter, .name = name, .end_ns = now, .value = bytes});
}

void
inbox::stop_listening(sink &target)
{
   const std::lock_guard lock(mutex);
   subscription *entry = subscription_locked(&target);
   if (entry && entry->end_window == UINT64_MAX) {
      entry->end_window = ++window;
      listeners--;
   }
}

void
inbox::remove(sink &target)
{
   stop_listening(target);
   const std::lock_guard lock(mutex);
   std::erase_if(subscriptions, [&](const subscription &entry) { return entry.target == &target; });
}

std::vector<submission_info>
inbox::awaited_locked(const sink *target, size_t limit)
{
   std::vector<submission_info> awaited;
   const subscription *entry = subscription_locked(target);
   for (const submission_info &submission : in_flight) {
      if (!entry || submission.window >= entry->end_window || awaited.size() == limit)
         break;
      if (entry->covers(submission.window))
         awaited.push_back(submission);
   }
   return awaited;
}

bool
inbox::awaits_work(const sink &target, uint64_t time_ns)
{
   const std::lock_guard lock(mutex);
   const auto oldest = awaited_locked(&target, 1);
   return !oldest.empty() && oldest[0].submit_ns <= time_ns;
}

std::vector<submission_info>
inbox::deliver(const sink *target)
{
   std::vector<submission_info> awaited;
   std::vector<subscription> targets;
   submission_list batches;
   decltype(drops) dropped;
   events_in_delivery.clear();
   {
      const std::lock_guard lock(mutex);
      awaited = awaited_locked(target, SIZE_MAX);
      if (events.empty() && retired.empty() && drops.empty())
         return awaited;
      targets = subscriptions;
      batches.swap(retired);
      dropped.swap(drops);
      events_in_delivery.swap(events);
      backlog_bytes = 0;
   }

   const auto route = [&](const auto &record) {
      for (const subscription &entry : targets) {
         if (entry.first_window > record.window)
            break;
         if (entry.covers(record.window))
            guarded([&] { entry.target->add(record); });
      }
   };
   for (const event &record : events_in_delivery)
      route(record);
   for (const auto &[key, record] : dropped)
      route(record);
   for (const batch &record : batches)
      route(record);
   recycle(batches);
   return awaited;
}

// Fresh memory costs a page fault for every few dozen spans. What is not kept is freed by the
// caller, outside the lock.
void
inbox::recycle(submission_list &delivered)
{
   size_t bytes = 0;
   submission_list kept;
   const size_t limit = active() ? max_spare_bytes : max_idle_spare_bytes;
   while (!delivered.empty() && bytes + delivered.front().bytes_held() <= limit) {
      bytes += delivered.front().bytes_held();
      kept.splice(kept.end(), delivered, delivered.begin());
   }
   const std::lock_guard lock(mutex);
   if (spare_bytes + bytes > limit) {
      delivered.splice(delivered.end(), spare);
      spare_bytes = 0;
   }
   spare.splice(spare.begin(), kept);
   spare_bytes += bytes;
}

drvtrace_submission *
inbox::open_submission(const queue_track &queue)
{
   const uint64_t now = now_ns();
   const std::lock_guard lock(mutex);
   if (!listeners)
      return nullptr;
   if (in_flight.size() == max_in_flight) {
      drop_locked(window, "65536 submissions were already in flight", 1);
      epoch++;
      return nullptr;
   }

   if (spare.empty()) {
      in_flight.emplace_back();
   } else {
      spare_bytes -= spare.front().bytes_held();
      in_flight.splice(in_flight.end(), spare, spare.begin());
   }
   drvtrace_submission &submission = in_flight.back();
   static_cast<submission_info &>(submission) = {&queue, ++last_id, window, now};
   submission.clear();
   submission.knows_open_spans = false;
   submission.epoch = epoch;
   submission.last_time_ns = 0;
   submission.spans_dropped = 0;
   submission.place = std::prev(in_flight.end());
   return &submission;
}

bool
inbox::retire(drvtrace_submission &submission)
{
   submission_list refused;
   const size_t bytes = submission.bytes_held();
   const std::lock_guard lock(mutex);
   // One batch always fits, since it has a limit of its own.
   const bool fits = retired.empty() || backlog_bytes + bytes <= max_backlog_bytes;
   submission_list &destination = fits ? retired : refused;
   destination.splice(destination.end(), in_flight, submission.place);

   if (submission.spans_dropped)
      drop_locked(submission.window, "a submission's spans exceeded 128 MiB",
                  submission.spans_dropped);
   if (!fits) {
      drop_locked(submission.window, backlog_full, submission.count_closed_spans());
      return false;
   }
   const size_t before = std::exchange(backlog_bytes, backlog_bytes + bytes);
   return before < prompt_delivery_bytes && backlog_bytes >= prompt_delivery_bytes;
}

const char *
inbox::intern_locked(std::string_view text)
{
   if (const auto found = names.find(text); found != names.end())
      return found->c_str();
   return names.size() < max_names ? names.emplace(text).first->c_str() : "(too many names)";
}

void
inbox::append_locked(event record)
{
   record.window = window;
   if (listeners && events.size() < max_events)
      events.push_back(record);
   else if (listeners)
      drop_locked(window, backlog_full, 1);
}

void
inbox::drop_locked(uint64_t in_window, const char *reason, uint64_t count)
{
   if (!count)
      return;
   const event first = {
      .kind = event_kind::dropped, .name = reason, .end_ns = now_ns(), .window = in_window};
   drops.try_emplace({in_window, reason}, first).first->second.value += count;
}

void
inbox::add_cpu_slice(const char *lasting_name, uint64_t begin_ns)
{
   const uint64_t now = now_ns();
   const event record = {event_kind::cpu_slice, thread_id(), lasting_name, std::min(begin_ns, now),
                         now};
   const std::lock_guard lock(mutex);
   append_locked(record);
}

void
inbox::add_submit_slice(const submission_info &submission, std::string_view name)
{
   event record = {event_kind::cpu_slice, thread_id(),      nullptr, submission.submit_ns, now_ns(),
                   submission.id,         submission.window};
   const std::lock_guard lock(mutex);
   record.name = intern_locked(name);
   if (events.size() < max_events)
      events.push_back(record);
   else
      drop_locked(submission.window, backlog_full, 1);
}

void
inbox::end_frame(event_kind kind, uint64_t frame)
{
   const std::lock_guard lock(mutex);
   const uint64_t now = now_ns(), begin = std::exchange(last_frame_ns, now);
   append_locked({.kind = kind, .begin_ns = begin, .end_ns = now, .value = frame});
}

void
inbox::set_counter(std::string_view name, uint64_t time_ns, uint64_t bytes)
{
   const std::lock_guard lock(mutex);
   const char *kept = intern_locked(name);
   counters[kept] = bytes;
   append_locked({.kind = event_kind::counter, .name = kept, .end_ns = time_ns, .value = bytes});
}

void
inbox::add_dropped(std::string_view reason, uint64_t count)
{
   const std::lock_guard lock(mutex);
   // After a capture's end, a loss can only concern the work that it is waiting for.
   if (listeners || !in_flight.empty())
      drop_locked(listeners ? window : in_flight.front().window, intern_locked(reason), count);
}

void
inbox::add_note(std::string_view text)
{
   const std::lock_guard lock(mutex);
   const char *kept = intern_locked(text);
   if (std::ranges::count(notes, kept))
      return;
   notes.push_back(kept);
   event record = {.kind = event_kind::note, .name = kept, .end_ns = now_ns()};
   record.window = listeners || in_flight.empty() ? window : in_flight.front().window;
   events.push_back(record);
}

} // namespace drvtrace
