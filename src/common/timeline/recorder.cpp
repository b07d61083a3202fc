#include "common/timeline/recorder.hpp"

#include "util/clock.hpp"

namespace drvtrace {
namespace {

// A save comes a little after its trigger, and must still find the start of its stretch.
constexpr uint64_t save_delay_ns = 2 * ns_per_s;
// A large submission is kept in pieces, so that its end survives.
constexpr size_t pieces_in_history = 32;
constexpr size_t allocation_overhead = 64;
constexpr uint64_t eviction_buckets = 1024;

uint64_t
before(uint64_t time_ns, uint64_t duration_ns)
{
   return time_ns - std::min(time_ns, duration_ns);
}

bool
stays_true(const event &record)
{
   return record.kind == event_kind::note || record.kind == event_kind::counter;
}

} // namespace

void
recorder::add(const event &record)
{
   events.push_back(record);
   bytes += sizeof(event);
   trim();
}

void
recorder::add(const batch &whole)
{
   const uint64_t now = now_ns();
   if (whole.finished)
      latest_work_ns = now;

   const submission_info &submission = whole;
   batch piece = {submission};
   if (whole.bytes_used() <= max_bytes / pieces_in_history) [[likely]] {
      piece.spans = whole.spans;
      piece.text.append(whole.text.view());
   } else {
      for (const span &span : whole.spans) {
         if (span.state != span_state::open)
            piece.add_copy(span, whole);
         if (piece.bytes_used() >= max_bytes / pieces_in_history) {
            keep(std::exchange(piece, batch{submission}), now);
            piece.continues = true;
         }
      }
      for (const span &span : whole.spans) {
         if (span.state == span_state::open)
            piece.add_copy(span, whole);
      }
   }
   piece.finished = whole.finished;
   piece.knows_open_spans = whole.knows_open_spans;
   keep(std::move(piece), now);
}

void
recorder::keep(batch piece, uint64_t now)
{
   piece.spans.shrink_to_fit();
   piece.text.shrink_to_fit();
   batches.push_back({now, std::move(piece)});
   bytes += batches.back().record.bytes_held() + allocation_overhead;
   trim();
}

void
recorder::evict_event()
{
   if (const event &oldest = events.front(); stays_true(oldest))
      standing.insert_or_assign({oldest.kind, oldest.name}, oldest);
   events.pop_front();
   bytes -= sizeof(event);
}

void
recorder::evict_batch()
{
   const auto &[arrival_ns, oldest] = batches.front();
   const uint64_t bucket_ns = (keep_ns + save_delay_ns) / eviction_buckets;
   evicted_spans[arrival_ns - arrival_ns % bucket_ns] += oldest.count_closed_spans();
   if (evicted_spans.size() > eviction_buckets)
      evicted_spans.erase(evicted_spans.begin());
   bytes -= oldest.bytes_held() + allocation_overhead;
   batches.pop_front();
}

void
recorder::trim()
{
   const uint64_t horizon_ns = before(latest_work_ns, keep_ns + save_delay_ns);
   while (bytes) {
      const uint64_t event_ns = events.empty() ? UINT64_MAX : events.front().end_ns;
      const uint64_t batch_ns = batches.empty() ? UINT64_MAX : batches.front().record.submit_ns;
      if (!events.empty() && (event_ns < horizon_ns || (bytes > max_bytes && event_ns <= batch_ns)))
         evict_event();
      else if (!batches.empty() && (batches.front().arrival_ns < horizon_ns || bytes > max_bytes))
         evict_batch();
      else
         break;
   }
}

void
recorder::replay(sink &target, uint64_t until_ns) const
{
   const uint64_t from_ns = before(std::min(until_ns, latest_work_ns), keep_ns);
   const auto wanted = [&](const entry &kept) {
      return kept.arrival_ns >= from_ns && kept.record.submit_ns <= until_ns;
   };
   const auto first = std::ranges::find_if(batches, wanted);
   const uint64_t start_ns = first == batches.end() ? until_ns : first->record.submit_ns;

   auto at_start = standing;
   for (const event &record : events) {
      if (record.end_ns < from_ns && stays_true(record))
         at_start.insert_or_assign({record.kind, record.name}, record);
   }
   for (auto &[key, record] : at_start) {
      record.end_ns = std::max(record.end_ns, std::min(start_ns, from_ns));
      target.add(record);
   }

   event lost = {.kind = event_kind::dropped,
                 .name = "the history was full; raise DRVTRACE_HISTORY",
                 .end_ns = start_ns};
   for (const auto &[arrival_ns, count] : evicted_spans)
      lost.value += arrival_ns >= from_ns && arrival_ns <= until_ns ? count : 0;
   if (lost.value)
      target.add(lost);

   for (const event &record : events) {
      // A call that was under way at the trigger may be its cause.
      if (record.end_ns >= from_ns &&
          (record.begin_ns ? record.begin_ns : record.end_ns) < until_ns &&
          (record.kind == event_kind::cpu_slice || record.end_ns <= until_ns))
         target.add(record);
   }
   for (const entry &kept : batches) {
      if (wanted(kept))
         target.add(kept.record);
   }
}

void
recorder::clear()
{
   events.clear();
   batches.clear();
   standing.clear();
   evicted_spans.clear();
   bytes = 0;
}

} // namespace drvtrace
