#pragma once

#include "common/tracepoint/blocks.hpp"
#include "common/tracepoint/resolver.hpp"
#include "util/process.hpp"
#include "util/worker.hpp"

// A context's queue of batches, and its worker. Thread-safe.
struct u_trace_state {
   using batch = drvtrace::tracepoint::batch;

   u_trace_state(u_trace_context &utctx, drvtrace::tracepoint::text_output *output, uint32_t id)
      : utctx(utctx), resolver(utctx, output, id)
   {
   }

   void flush(const batch &flushed);
   void process(bool ends_frame);
   // Processes what is left, and stops the worker.
   void finish();
   // How many batches have been flushed and not yet resolved.
   size_t backlog() const { return unresolved.load(std::memory_order_acquire); }

   // Whether new events must be dropped, because the worker is stuck and too many wait for it.
   bool is_full() const
   {
      const bool full = waiting_events.load(std::memory_order_relaxed) >= max_waiting_events;
      if (full) [[unlikely]]
         report_full();
      return full;
   }
   void count_dropped(uint32_t count);
   // Returns the drops that no batch has carried into the trace yet.
   uint64_t take_dropped();
   // Prints the total.
   void report_dropped();

   const uint32_t generation = drvtrace::fork_generation();
   u_trace_context &utctx;
   drvtrace::tracepoint::block_pool blocks;
   drvtrace::tracepoint::resolver resolver;

   // These belong to the list in process.cpp.
   u_trace_state *next = nullptr;
   bool wants_perfetto = false;

private:
   static constexpr size_t max_waiting_events = 1 << 24;

   drvtrace::worker::delay work();
   static void report_full();

   std::mutex mutex;
   std::condition_variable idle;
   std::vector<batch> queue;
   size_t released = 0; // the first of `queue`, which the worker may take
   std::vector<batch> taken;
   std::atomic<size_t> unresolved = 0;
   std::atomic<size_t> waiting_events = 0;
   std::atomic<uint64_t> total_dropped = 0;
   std::atomic<uint64_t> newly_dropped = 0;
   bool is_asleep = true;
   std::optional<drvtrace::worker> thread;
};

namespace drvtrace::tracepoint {

// Null for a finished context, and in the child of a fork, which must leave the state alone.
inline u_trace_state *
own_state(const u_trace_context &utctx)
{
   return utctx.state && utctx.state->generation == fork_generation() ? utctx.state : nullptr;
}

// u_trace_flush, with a listener for this batch. Returns how many events the context has dropped
// since the flush before.
uint64_t flush(u_trace &ut, void *flush_data, uint32_t frame, bool free_data, listener *observer);

// Has the worker call `task` once it is done with the flushes so far, after the next process.
void after_flushes(u_trace_context &utctx, std::function<void()> task) noexcept;

} // namespace drvtrace::tracepoint
