// The life of a u_trace, and the rare paths of recording. The usual one is in u_trace_record.h.
#include "common/tracepoint/context.hpp"
#include "common/tracepoint/runs.hpp"
#include "util/log.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>
#include <utility>

namespace drvtrace::tracepoint {
namespace {

constexpr uint64_t max_event_size = 64 << 20;
constexpr uint32_t max_events = 1 << 30;

// Buffers grow, so that a short command buffer does not pay for a long one.
uint32_t
next_buffer_size(uint32_t previous, uint32_t slot_size, uint32_t needed)
{
   return std::max(std::clamp(previous * 8, 128 * slot_size, 4096 * slot_size), needed);
}

void *
create_buffer(u_trace &ut, uint32_t size)
{
   void *buffer = ut.utctx->create_buffer(ut.utctx, size);
   if (!buffer) {
      throw std::runtime_error("the driver has no memory for GPU timestamps, so events are missing "
                               "from the trace; turn some tracepoints off");
   }
   return buffer;
}

template <typename Item>
void
reserve_more(std::vector<Item> &items, size_t count)
{
   if (items.capacity() - items.size() < count)
      items.reserve(std::max({items.size() + count, items.size() * 2, size_t(8)}));
}

void
replace_block(u_trace &ut, uint32_t needed)
{
   u_trace_block *previous = ut.open.block;
   if (previous)
      reserve_history(ut, 0, 1);
   const uint32_t size =
      std::max(previous ? block_pool::usual_size : block_pool::first_size, needed);
   ut.open.block = ut.utctx->state->blocks.take(size);
   ut.cursor = ut.open.block->bytes();
   ut.limit = ut.cursor + size;
   if (previous)
      ut.history->resources.push_back({previous, nullptr});
}

} // namespace

u_trace_history &
reserve_history(u_trace &ut, size_t runs, size_t resources)
{
   if (!ut.history)
      ut.history = new u_trace_history;
   reserve_more(ut.history->runs, runs);
   reserve_more(ut.history->resources, resources);
   return *ut.history;
}

void
close_run(u_trace &ut)
{
   if (const uint32_t count = open_count(ut)) {
      reserve_history(ut, 1, 0).runs.emplace_back(ut.open).count = count;
      ut.open.first_event += count;
      ut.open.timestamp_offset = ut.timestamp_offset;
   }
   ut.open.table = nullptr;
   ut.open.indirect = nullptr;
   if (ut.open.first_event > max_events)
      throw std::runtime_error("a u_trace is full, so events are missing; flush it more often");
}

void
reserve_timestamps(u_trace &ut, uint32_t size)
{
   if (ut.timestamp_limit - ut.timestamp_offset >= size)
      return;
   void *previous = ut.open.timestamps;
   if (previous)
      reserve_history(ut, 0, 1);
   size = next_buffer_size(ut.timestamp_limit, ut.utctx->timestamp_size_bytes, size);
   ut.open.timestamps = create_buffer(ut, size);
   ut.open.timestamp_offset = ut.timestamp_offset = 0;
   ut.timestamp_limit = size;
   if (previous)
      ut.history->resources.push_back({nullptr, previous});
}

uint32_t
allocate_indirect(u_trace &ut, uint32_t size)
{
   u_trace_history &history = reserve_history(ut, 0, 1);
   if (history.indirect_limit - history.indirect_offset < size) {
      const uint32_t slot_size = std::max(ut.utctx->max_indirect_size_bytes, 8u);
      const uint32_t limit = next_buffer_size(history.indirect_limit, slot_size, size);
      history.indirect = create_buffer(ut, limit);
      history.indirect_offset = 0;
      history.indirect_limit = limit;
      history.resources.push_back({nullptr, history.indirect});
   }
   return std::exchange(history.indirect_offset, history.indirect_offset + size);
}

} // namespace drvtrace::tracepoint

using namespace drvtrace;
using namespace drvtrace::tracepoint;

bool
u_trace_make_room(u_trace *ut, const u_tracepoint *const *table, uint64_t size)
{
   u_trace_state &state = *ut->utctx->state;
   const bool has_room = !state.is_full() && guarded([&] {
      if (size > max_event_size)
         throw std::runtime_error("dropped an event of more than 64 MiB; check its length_arg");
      close_run(*ut);
      if (size > static_cast<size_t>(ut->limit - ut->cursor))
         replace_block(*ut, size);
      reserve_timestamps(*ut, ut->utctx->timestamp_size_bytes);
      ut->open.table = table;
      ut->open.start = ut->cursor - ut->open.block->bytes();
      ut->open.skip = 0;
      return true;
   });
   if (!has_room)
      state.count_dropped(1);
   return has_room;
}

void
u_trace_share_timestamp(u_trace *ut, size_t size)
{
   // The first event has nothing to share, and keeps its own slot.
   if (ut->open.first_event || ut->timestamp_offset != ut->utctx->timestamp_size_bytes) {
      *reinterpret_cast<uint32_t *>(ut->cursor - size) |= U_TRACE_SHARES_TIMESTAMP;
      ut->shares_timestamps = true;
   }
}

void
u_trace_capture_indirects(u_trace *ut, void *cs, const u_trace_address *addresses,
                          const uint32_t *sizes, uint32_t count)
{
   const u_trace_context &utctx = *ut->utctx;
   if (!utctx.capture_data || !utctx.get_data)
      return;

   guarded([&] {
      const uint32_t size = (std::accumulate(sizes, sizes + count, 0u) + 7) & ~7u;
      uint32_t offset = allocate_indirect(*ut, size);
      u_trace_history &history = reserve_history(*ut, 1, 0);

      // Only the first event of a run has captured data, so the latest event starts one.
      if (const uint32_t earlier = open_count(*ut) - 1) {
         history.runs.push_back(slice(ut->open, 0, earlier, utctx.timestamp_size_bytes));
         ut->open = slice(ut->open, earlier, 0, utctx.timestamp_size_bytes);
         ut->open.start = record(ut->open).bytes - ut->open.block->bytes();
         ut->open.skip = 0;
      }
      void *buffer = ut->open.indirect = history.indirect;
      ut->open.indirect_offset = offset;
      ut->open.indirect_size = size;

      for (uint32_t i = 0; i < count; offset += sizes[i++])
         utctx.capture_data(ut, cs, buffer, offset, addresses[i].bo, addresses[i].offset, sizes[i]);
   });
}

void
u_trace_init(u_trace *ut, u_trace_context *utctx)
{
   // Copied, since GCC would clear it with a string instruction that is slow to start.
   static constexpr u_trace empty = {};
   const u_trace *volatile source = &empty;
   *ut = *source;
   ut->utctx = utctx;
}

void
u_trace_fini(u_trace *ut)
{
   u_trace_context *utctx = ut->utctx;
   const auto release = [utctx](u_trace_block *block, void *buffer) {
      if (block)
         block_pool::release(utctx->state ? &utctx->state->blocks : nullptr, block);
      if (buffer)
         utctx->delete_buffer(utctx, buffer);
   };
   if (ut->history) {
      for (const auto &[block, buffer] : ut->history->resources)
         release(block, buffer);
      delete ut->history;
   }
   release(ut->open.block, ut->open.timestamps);
   u_trace_init(ut, utctx);
}

void
u_trace_move(u_trace *dst, u_trace *src)
{
   if (dst == src)
      return;
   u_trace_fini(dst);
   *dst = *src;
   u_trace_init(src, src->utctx);
}

uint32_t
u_trace_num_events(const u_trace *ut)
{
   return ut->open.first_event + open_count(*ut);
}
