// What happened on each queue during a capture, and when the GPU did it.
#pragma once

#include "amd/gpu.hpp"
#include "amd/profile.hpp"

#include <deque>
#include <optional>

namespace drvtrace::amd {

struct queue_log {
   struct entry {
      rgp::legacy::queue_event event;
      uint32_t slot;
      uint32_t timestamp_count;
   };

   std::vector<entry> entries;
   uint64_t dropped = 0;
   // After these, every timestamp has been written.
   std::vector<gpu_fence> fences;
};

// One thread at a time.
class queue_timer {
public:
   explicit queue_timer(const drvtrace_sqtt_params &device) : device(device) {}

   // Returns how many of `streams` the driver is to run.
   unsigned record(queue_log &log, const gpu_queue &queue, const drvtrace_sqtt_queue_event &event,
                   uint64_t frame, drvtrace_sqtt_stream *streams);
   // A stream that does nothing, for the sake of its fence, if the log awaits times from `queue`.
   std::optional<drvtrace_sqtt_stream> fence_stream(const queue_log &log, const gpu_queue &queue);

   // Returns how many events lack their GPU times.
   uint64_t read(const queue_log &log, std::vector<rgp::legacy::queue_event> &events);
   void release(const queue_log &log);

private:
   // A slot's streams never change, and its memory lasts as long as the device, so a driver that
   // runs one after its capture has ended does no harm.
   struct slot_pool {
      explicit slot_pool(const winsys &ws);
      gpu_buffer buffer;
      std::deque<uint32_t> free;
   };

   const drvtrace_sqtt_params &device;
   std::unordered_map<uint32_t, slot_pool> pools; // by queue index
};

} // namespace drvtrace::amd
