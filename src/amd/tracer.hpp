// Starts, stops and reads back thread traces, in buffers that are made once and reused.
#pragma once

#include "amd/gpu.hpp"
#include "amd/profile.hpp"

#include <atomic>
#include <functional>
#include <optional>

namespace drvtrace::amd {

// One trace. It stays in a GPU buffer until it is saved, unless a later trace needs the buffer.
struct thread_trace {
   trace_settings settings;
   gpu_fence started, stopped;
   size_t slot = 0;

   // Once it is read back.
   bool finished = false;
   bool full = false;
   std::vector<engine_trace> engines;
   std::string error;
   std::string copy; // what `engines` point to, once it has left its buffer
};

// One thread at a time starts and stops traces, and another may read and release them meanwhile.
class tracer {
public:
   explicit tracer(const drvtrace_sqtt_params &device) : device(device) {}

   // Throws, with the cause and the remedy. A trace that started must be stopped, then released.
   void start(thread_trace &trace, const gpu_queue &queue);
   // `queue` is where the captured work ends, if that is known.
   void stop(thread_trace &trace, const gpu_queue *queue);

   // Does nothing while the GPU is busy with it. Otherwise calls `use`, during which the trace's
   // `engines` are valid, or throws.
   void read(thread_trace &trace, bool last_call, const std::function<void()> &use);
   void release(thread_trace &trace);

private:
   struct trace_buffer {
      trace_buffer(const drvtrace_sqtt_params &device, const trace_settings &settings);

      const trace_settings settings;
      const buffer_layout layout;
      const gpu_buffer data, commands;
      drvtrace_sqtt_stream start[2], stop[2]; // for graphics, then compute
   };

   struct slot {
      std::mutex mutex; // also guards its owner
      std::optional<trace_buffer> buffer;
      thread_trace *owner = nullptr;
   };

   std::unique_lock<std::mutex> take_slot(thread_trace &trace);
   void move_out(slot &slot);
   bool read_back(slot &slot, uint64_t timeout_ns);

   const drvtrace_sqtt_params &device;
   // While the session's thread writes one, the other can be emptied for the next trace.
   slot slots[2];
   size_t latest_slot = 0;
   gpu_fence latest_stop;
   std::atomic<uint64_t> copied_bytes = 0;
   // A trace was never seen to stop, so the GPU may still be writing to its buffer.
   std::atomic<bool> stuck = false;
};

} // namespace drvtrace::amd
