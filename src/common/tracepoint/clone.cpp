// Operations on a range of events.
#include "common/tracepoint/context.hpp"
#include "common/tracepoint/runs.hpp"
#include "util/log.hpp"

#include <algorithm>
#include <fmt/format.h>
#include <optional>
#include <span>

namespace drvtrace::tracepoint {
namespace {

using run_buffer = fmt::basic_memory_buffer<u_trace_run, 8>;

// The index of the run that holds `event`, or the number of runs.
size_t
find_run(const run_list &runs, uint32_t event)
{
   size_t low = 0;
   for (size_t high = runs.size(); low < high;) {
      const size_t middle = (low + high) / 2;
      if (runs[middle].first_event + event_count(runs[middle]) <= event)
         low = middle + 1;
      else
         high = middle;
   }
   return low;
}

// The slot whose timestamp `event` shares, if it shares one.
std::optional<u_trace_run>
find_anchor(const run_list &runs, size_t index, uint32_t event, uint32_t timestamp_size)
{
   for (size_t at = index + 1; at-- > 0;) {
      const u_trace_run &run = runs[at];
      const uint32_t count = at == index ? event - run.first_event + 1 : run.count;
      std::optional<uint32_t> owner;
      record next(run);
      for (uint32_t i = 0; i < count; i++, next.advance()) {
         if (!next.shares_timestamp())
            owner = i;
      }
      if (at == index && owner == count - 1)
         return {};
      if (owner) {
         u_trace_run anchor = slice(run, *owner, 1, timestamp_size);
         anchor.kind = run_anchor;
         anchor.indirect = nullptr;
         return anchor;
      }
   }
   return {};
}

void
collect(const u_trace &ut, uint32_t begin, uint32_t end, run_buffer &parts)
{
   const run_list runs(ut);
   size_t index = find_run(runs, begin);
   if (begin >= end || index == runs.size())
      return;

   const uint32_t timestamp_size = ut.utctx->timestamp_size_bytes;
   if (ut.shares_timestamps) {
      if (const auto anchor = find_anchor(runs, index, begin, timestamp_size))
         parts.push_back(*anchor);
   }
   for (; index < runs.size() && runs[index].first_event < end; index++) {
      const u_trace_run &run = runs[index];
      const uint32_t skip = std::max(begin, run.first_event) - run.first_event;
      const uint32_t count = std::min(run.count, end - run.first_event) - skip;
      parts.push_back(slice(run, skip, count, timestamp_size));
   }
}

struct extent {
   void *buffer;
   uint32_t offset;
   uint32_t size;
};

// Calls `copy` once for each stretch of `parts` whose extents join up, passing over those with
// none.
template <typename Locate, typename Copy>
void
for_each_stretch(run_buffer &parts, Locate locate, Copy copy)
{
   for (u_trace_run *first = parts.begin(), *last; first != parts.end(); first = last) {
      extent whole = locate(*first);
      last = first + 1;
      if (!whole.buffer)
         continue;
      for (; last != parts.end(); last++) {
         const extent next = locate(*last);
         if (!next.buffer)
            continue;
         if (next.buffer != whole.buffer || next.offset != whole.offset + whole.size)
            break;
         whole.size += next.size;
      }
      copy(std::span(first, last), whole);
   }
}

extent
indirect_extent(const u_trace_run &run)
{
   return {run.indirect, run.indirect_offset, run.indirect_size};
}

auto
timestamp_extent(const u_trace &ut)
{
   return [size = ut.utctx->timestamp_size_bytes](const u_trace_run &run) {
      return extent{run.timestamps, run.timestamp_offset, run.count * size};
   };
}

// Appends runs whose slots have been copied to the trace's next `whole.size` bytes.
void
adopt(u_trace &into, std::span<u_trace_run> stretch, const extent &whole)
{
   u_trace_history &history = reserve_history(into, stretch.size(), stretch.size());
   for (u_trace_run run : stretch) {
      if (history.runs.empty() || history.runs.back().block != run.block) {
         run.block->references.fetch_add(1, std::memory_order_relaxed);
         history.resources.push_back({run.block, nullptr});
      }
      run.first_event = into.open.first_event;
      run.timestamps = into.open.timestamps;
      run.timestamp_offset += into.timestamp_offset - whole.offset;
      history.runs.push_back(run);
      into.open.first_event += event_count(run);
   }
   into.open.timestamp_offset = into.timestamp_offset += whole.size;
}

void
append_range(const u_trace &from, uint32_t begin, uint32_t end, u_trace &into, void *cmdstream,
             u_trace_copy_buffer copy_buffer)
{
   run_buffer parts;
   collect(from, begin, end, parts);
   into.shares_timestamps |= from.shares_timestamps;

   const auto copy_indirect = [&](std::span<u_trace_run> stretch, extent whole) {
      const uint32_t offset = allocate_indirect(into, whole.size);
      void *buffer = into.history->indirect;
      for (u_trace_run &run : stretch) {
         run.indirect = run.indirect ? buffer : nullptr;
         run.indirect_offset += offset - whole.offset;
      }
      copy_buffer(into.utctx, cmdstream, whole.buffer, whole.offset, buffer, offset, whole.size);
   };
   const auto copy_timestamps = [&](std::span<u_trace_run> stretch, extent whole) {
      close_run(into);
      reserve_timestamps(into, whole.size);
      const uint32_t offset = into.timestamp_offset;
      adopt(into, stretch, whole);
      copy_buffer(into.utctx, cmdstream, whole.buffer, whole.offset, into.open.timestamps, offset,
                  whole.size);
   };
   for_each_stretch(parts, indirect_extent, copy_indirect);
   for_each_stretch(parts, timestamp_extent(from), copy_timestamps);
}

// Makes `event` the first of a run, and returns that run's index. The open run must be closed.
size_t
split_at(u_trace &ut, uint32_t event)
{
   const size_t index = find_run(run_list(ut), event);
   std::vector<u_trace_run> &runs = ut.history->runs;
   if (index == runs.size() || runs[index].first_event == event)
      return index;

   const u_trace_run run = runs[index];
   const uint32_t before = event - run.first_event;
   runs.insert(runs.begin() + index + 1,
               slice(run, before, run.count - before, ut.utctx->timestamp_size_bytes));
   runs[index].count = before;
   return index + 1;
}

} // namespace
} // namespace drvtrace::tracepoint

using namespace drvtrace;
using namespace drvtrace::tracepoint;

void
u_trace_clone_append(u_trace_iterator begin_it, u_trace_iterator end_it, u_trace *into,
                     void *cmdstream, u_trace_copy_buffer copy_buffer)
{
   u_trace_state *state = into->utctx->state;
   if (begin_it.event_idx >= end_it.event_idx || !state)
      return;

   const uint32_t expected = u_trace_num_events(into) + end_it.event_idx - begin_it.event_idx;
   const bool is_whole = !state->is_full() && guarded([&] {
      append_range(*begin_it.ut, begin_it.event_idx, end_it.event_idx, *into, cmdstream,
                   copy_buffer);
      return true;
   });
   if (!is_whole)
      state->count_dropped(expected - u_trace_num_events(into));
}

uint32_t
u_trace_clone_append_copy_count(u_trace_iterator begin_it, u_trace_iterator end_it)
{
   if (begin_it.event_idx >= end_it.event_idx)
      return 0;

   return guarded([&] {
      run_buffer parts;
      collect(*begin_it.ut, begin_it.event_idx, end_it.event_idx, parts);
      uint32_t copies = 0;
      const auto count = [&](std::span<u_trace_run>, extent) { copies++; };
      for_each_stretch(parts, indirect_extent, count);
      for_each_stretch(parts, timestamp_extent(*begin_it.ut), count);
      return copies;
   });
}

void
u_trace_disable_event_range(u_trace_iterator begin_it, u_trace_iterator end_it)
{
   if (begin_it.event_idx >= end_it.event_idx || !u_trace_has_points(begin_it.ut))
      return;

   guarded([&] {
      u_trace &ut = *begin_it.ut;
      close_run(ut);
      const size_t first = split_at(ut, begin_it.event_idx);
      const size_t last = split_at(ut, end_it.event_idx);
      for (u_trace_run &run : std::span(ut.history->runs).subspan(first, last - first))
         run.kind = std::max<uint8_t>(run.kind, run_disabled);
   });
}
