#include "amd/tracer.hpp"

#include "util/clock.hpp"

#include <cstring>
#include <fmt/format.h>

namespace drvtrace::amd {
namespace {

// Each engine adds under 50 dwords to a stream.
constexpr uint64_t stream_room = 8192;
// Only captures that follow each other at once wait for the GPU, or copy a trace.
constexpr uint64_t gpu_patience_ns = 2 * ns_per_s;
constexpr uint64_t max_copied_bytes = 1 << 30;

dwords
join(const std::vector<trace_streams::span> &spans)
{
   dwords words;
   for (const trace_streams::span &span : spans)
      words.insert(words.end(), span.words->begin(), span.words->end());
   return words;
}

[[noreturn]] void
skip_for_busy_gpu()
{
   throw std::runtime_error("skipping thread traces, as the GPU has not finished the previous one "
                            "within 2 s; capture by frame rather than by submit");
}

} // namespace

tracer::trace_buffer::trace_buffer(const drvtrace_sqtt_params &device,
                                   const trace_settings &settings)
   : settings(settings), layout(device.chip, settings.engine_size),
     data(device.winsys, DRVTRACE_SQTT_USAGE_TRACE, layout.total_size),
     commands(device.winsys, DRVTRACE_SQTT_USAGE_COMMANDS, 4 * stream_room)
{
   for (const bool compute : {false, true}) {
      const trace_streams streams(device.chip, settings, data.va(), compute);
      start[compute] = commands.place(2 * compute * stream_room, join(streams.start()));
      stop[compute] = commands.place((2 * compute + 1) * stream_room, join(streams.stop()));
   }
}

// Returns false while the GPU is busy.
bool
tracer::read_back(slot &slot, uint64_t timeout_ns)
{
   thread_trace &trace = *slot.owner;
   if (trace.finished)
      return true;
   const trace_buffer &buffer = *slot.buffer;
   if (!trace.stopped)
      throw std::runtime_error("cannot submit the end of a thread trace; see the kernel's log");

   const drvtrace_sqtt_fence_status status = trace.stopped.wait(timeout_ns);
   if (status == DRVTRACE_SQTT_FENCE_LOST)
      throw std::runtime_error("the device was lost during a thread trace; see the kernel's log");
   if (status == DRVTRACE_SQTT_FENCE_BUSY)
      return false;

   trace.engines.clear();
   for (uint32_t se = 0; se < device.chip.max_se; se++) {
      if (!is_active(device.chip, se))
         continue;
      engine_info info;
      memcpy(&info, buffer.data.bytes() + buffer.layout.info_offset(se), sizeof(info));
      const auto [state, size] =
         read_engine(generation_of(device.chip), info, buffer.layout.engine_size);
      if (state == engine_state::corrupt) {
         trace.error = fmt::format("no thread trace, as shader engine {} reports a write pointer "
                                   "({:#x}) outside its buffer; capture again",
                                   se, info.write_pointer);
      }
      trace.full |= state == engine_state::full;
      trace.engines.push_back(
         {se, {buffer.data.bytes() + buffer.layout.data_offset(se), size_t(size)}});
   }
   return trace.finished = true;
}

void
tracer::move_out(slot &slot)
{
   thread_trace &trace = *slot.owner;
   if (!read_back(slot, gpu_patience_ns))
      skip_for_busy_gpu();

   uint64_t size = 0;
   for (const engine_trace &engine : trace.engines)
      size += engine.tokens.size();
   if (copied_bytes + size > max_copied_bytes) {
      throw std::runtime_error(
         "skipping thread traces, as 1 GiB of them is still to be saved; take "
         "fewer, or set DRVTRACE_DIR to a faster disk");
   }
   trace.copy.reserve(size);
   for (engine_trace &engine : trace.engines) {
      trace.copy += engine.tokens;
      engine.tokens = std::string_view(trace.copy).substr(trace.copy.size() - engine.tokens.size());
   }
   copied_bytes += size;
   slot.owner = nullptr;
}

// Prefers a free slot to emptying the older one, and never waits for a file to be written: the
// session's thread locks one slot at a time.
std::unique_lock<std::mutex>
tracer::take_slot(thread_trace &trace)
{
   for (size_t attempt = 0;; attempt++) {
      const bool free_only = attempt < std::size(slots);
      trace.slot = (free_only ? attempt : latest_slot + 1 + attempt) % std::size(slots);
      slot &candidate = slots[trace.slot];
      std::unique_lock lock(candidate.mutex, std::try_to_lock);
      if (!lock || (candidate.owner && free_only))
         continue;
      if (stuck)
         throw std::runtime_error(
            "no thread trace, as an earlier one never ended; restart the program");
      if (candidate.owner)
         move_out(candidate);
      return lock;
   }
}

void
tracer::start(thread_trace &trace, const gpu_queue &queue)
{
   // The trace's registers belong to the whole GPU, and only one queue keeps its own order.
   if (latest_stop && latest_stop.queue != &queue &&
       latest_stop.wait(gpu_patience_ns) == DRVTRACE_SQTT_FENCE_BUSY)
      skip_for_busy_gpu();

   const auto lock = take_slot(trace);
   slot &slot = slots[trace.slot];
   if (!slot.buffer || slot.buffer->settings != trace.settings)
      slot.buffer.emplace(device, trace.settings);
   memset(slot.buffer->data.bytes(), 0, slot.buffer->layout.info_offset(device.chip.max_se));

   trace.started = queue.submit(slot.buffer->start[queue.is_compute()]);
   if (!trace.started)
      throw std::runtime_error("cannot submit the start of a thread trace; see the kernel's log");
   slot.owner = &trace;
   latest_slot = trace.slot;
}

void
tracer::stop(thread_trace &trace, const gpu_queue *queue)
{
   // A stop that overtook its start would wait for ever.
   if (!queue || (queue != trace.started.queue && trace.started.wait() != DRVTRACE_SQTT_FENCE_DONE))
      queue = trace.started.queue;

   // Nothing else touches a running trace or its buffer. The kernel may refuse a submit for a
   // passing lack of memory, and tracing must not stay on.
   for (int attempt = 0; attempt < 3 && !trace.stopped; attempt++)
      trace.stopped = queue->submit(slots[trace.slot].buffer->stop[queue->is_compute()]);
   latest_stop = trace.stopped;
   if (!trace.stopped)
      stuck = true;
}

void
tracer::read(thread_trace &trace, bool last_call, const std::function<void()> &use)
{
   slot &slot = slots[trace.slot];
   std::unique_lock lock(slot.mutex);
   if (slot.owner != &trace)
      lock.unlock();
   else if (!read_back(slot, 0) && !last_call)
      return;

   if (!trace.finished)
      throw std::runtime_error("the GPU never finished a thread trace; see the kernel's log");
   if (!trace.error.empty())
      throw std::runtime_error(trace.error);
   use();
}

void
tracer::release(thread_trace &trace)
{
   slot &slot = slots[trace.slot];
   const std::lock_guard lock(slot.mutex);
   copied_bytes -= trace.copy.size();
   if (slot.owner == &trace) {
      slot.owner = nullptr;
      if (!trace.finished)
         stuck = true;
   }
}

} // namespace drvtrace::amd
