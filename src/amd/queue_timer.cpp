#include "amd/queue_timer.hpp"

#include "util/clock.hpp"

#include <algorithm>
#include <atomic>
#include <numeric>

namespace drvtrace::amd {
namespace {

constexpr uint32_t slots_per_queue = 4096;
constexpr size_t max_events = 1 << 20;

// A pool holds scratch memory, the empty stream, every slot's two times, then its two streams.
constexpr uint64_t stream_room = gpu_buffer::stream_alignment;
constexpr uint64_t empty_stream_offset = page_size - stream_room;

constexpr uint64_t
times_offset(uint32_t slot)
{
   return page_size + slot * 2 * sizeof(uint64_t);
}

constexpr uint64_t
streams_offset(uint32_t slot)
{
   return times_offset(slots_per_queue) + slot * 2 * stream_room;
}

// Another thread may log an event just before a capture ends, and submit it just after. The GPU
// then writes its times while we read them, and the event counts as untimed.
std::atomic_ref<uint64_t>
time_at(const gpu_buffer &buffer, uint64_t offset)
{
   return std::atomic_ref(*reinterpret_cast<uint64_t *>(buffer.bytes() + offset));
}

} // namespace

queue_timer::slot_pool::slot_pool(const winsys &ws)
   : buffer(ws, DRVTRACE_SQTT_USAGE_COMMANDS, streams_offset(slots_per_queue)),
     free(slots_per_queue)
{
   std::iota(free.begin(), free.end(), 0);
}

unsigned
queue_timer::record(queue_log &log, const gpu_queue &queue, const drvtrace_sqtt_queue_event &event,
                    uint64_t frame, drvtrace_sqtt_stream *streams)
{
   const unsigned count = event.type == DRVTRACE_SQTT_QUEUE_SUBMIT    ? 2
                          : event.type == DRVTRACE_SQTT_QUEUE_PRESENT ? 1
                                                                      : 0;
   // Until it is safely in the log.
   log.dropped++;
   slot_pool *pool = count ? &pools.try_emplace(queue.index, device.winsys).first->second : nullptr;
   if (log.entries.size() == max_events || (pool && (pool->free.empty() || !streams)))
      return 0;

   const uint32_t slot = pool ? pool->free.front() : 0;
   for (unsigned i = 0; i < count; i++) {
      using namespace pm4;
      const uint64_t offset = times_offset(slot) + i * sizeof(uint64_t);
      const uint64_t va = pool->buffer.va() + offset;
      builder out;
      if (i == 0) {
         out.packet(copy_data, {copy::source(copy::timestamp) | copy::destination(copy::memory) |
                                   copy::is_64_bits(1) | copy::confirm(1),
                                0, 0, low(va), high(va)});
      } else {
         generation_of(device.chip)
            .write_time_at_end(out, queue.is_compute(), va, pool->buffer.va());
      }
      time_at(pool->buffer, offset).store(0, std::memory_order_relaxed);
      streams[i] = pool->buffer.place(streams_offset(slot) + i * stream_room, out.words);
   }

   log.entries.push_back({{.type = event.type,
                           .cb_id = event.cb_id,
                           .frame = count ? frame : 0,
                           .queue_index = queue.index,
                           .sub_index = event.sub_index,
                           .api_id = event.api_id,
                           .cpu_ns = now_ns()},
                          slot,
                          count});
   if (pool)
      pool->free.pop_front();
   log.dropped--;
   return count;
}

std::optional<drvtrace_sqtt_stream>
queue_timer::fence_stream(const queue_log &log, const gpu_queue &queue)
{
   const auto is_timed_here = [&](const queue_log::entry &entry) {
      return entry.timestamp_count && entry.event.queue_index == queue.index;
   };
   if (std::ranges::none_of(log.entries, is_timed_here))
      return {};
   return pools.at(queue.index).buffer.place(empty_stream_offset, {});
}

uint64_t
queue_timer::read(const queue_log &log, std::vector<rgp::legacy::queue_event> &events)
{
   uint64_t untimed = 0;
   for (auto [event, slot, count] : log.entries) {
      for (unsigned i = 0; i < count; i++) {
         event.gpu_ticks[i] =
            time_at(pools.at(event.queue_index).buffer, times_offset(slot) + i * sizeof(uint64_t));
      }
      untimed += count && !event.gpu_ticks[count - 1];
      events.push_back(event);
   }
   return untimed;
}

void
queue_timer::release(const queue_log &log)
{
   for (const queue_log::entry &entry : log.entries) {
      if (entry.timestamp_count)
         pools.at(entry.event.queue_index).free.push_back(entry.slot);
   }
}

} // namespace drvtrace::amd
