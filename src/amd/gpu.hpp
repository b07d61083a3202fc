// The driver's winsys, with ownership and exceptions.
#pragma once

#include "amd/pm4.hpp"
#include "drvtrace/sqtt.h"

#include <mutex>

namespace drvtrace::amd {

using winsys = drvtrace_sqtt_winsys;

class gpu_buffer {
public:
   // Throws if the winsys fails.
   gpu_buffer(const winsys &ws, drvtrace_sqtt_usage usage, uint64_t size);
   gpu_buffer(const gpu_buffer &) = delete;
   ~gpu_buffer() { ws.release(ws.data, &buffer); }

   uint64_t va() const { return buffer.va; }
   char *bytes() const { return static_cast<char *>(buffer.map); }

   // Copies packets to an offset that is a multiple of stream_alignment, and pads them.
   drvtrace_sqtt_stream place(uint64_t offset, const dwords &words) const;
   static constexpr uint64_t stream_alignment = 256;

private:
   const winsys &ws;
   drvtrace_sqtt_buffer buffer;
};

struct gpu_queue;

struct gpu_fence {
   const gpu_queue *queue = nullptr; // none if the submit failed
   uint64_t value = 0;

   explicit operator bool() const { return queue; }
   drvtrace_sqtt_fence_status wait(uint64_t timeout_ns = 0) const;
};

struct gpu_queue {
   const winsys &ws;
   drvtrace_sqtt_queue_params params;
   uint32_t index;

   bool is_compute() const { return params.type == DRVTRACE_SQTT_QUEUE_COMPUTE; }
   gpu_fence submit(const drvtrace_sqtt_stream &stream) const;
};

// Holds the GPU at a stable power state for as long as any hold exists. Thread-safe.
class power_state {
public:
   // Reads RADV_PROFILE_PSTATE.
   explicit power_state(const drvtrace_sqtt_params &device);

   class hold {
   public:
      // Throws, with the remedy, if the GPU is left in a state where tracing can hang it.
      explicit hold(power_state &power);
      hold(const hold &) = delete;
      ~hold();

   private:
      power_state &power;
   };

private:
   void restore() const;

   const drvtrace_sqtt_params &device;
   const drvtrace_sqtt_pstate pstate;
   std::mutex mutex;
   unsigned holds = 0;
   void *winsys_state = nullptr;
};

} // namespace drvtrace::amd
