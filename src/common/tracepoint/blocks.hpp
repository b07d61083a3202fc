#pragma once

#include <atomic>
#include <cstdint>

// Host memory for events. It is only appended to, so clones share it.
struct alignas(8) u_trace_block {
   std::atomic<uint32_t> references;
   uint32_t size;
   u_trace_block *next_spare;

   char *bytes() { return reinterpret_cast<char *>(this + 1); }
};

namespace drvtrace::tracepoint {

// Keeps some freed blocks, since malloc would hand their pages back to the kernel between frames.
// Thread-safe, and never waits: while one thread is inside, the others use malloc. A block may be
// released to another pool than its own.
class block_pool {
public:
   // Most command buffers need no more than this, which malloc serves from a per-thread cache.
   static constexpr uint32_t first_size = 1024 - sizeof(u_trace_block);
   static constexpr uint32_t usual_size = 2048 - sizeof(u_trace_block);

   ~block_pool();

   u_trace_block *take(uint32_t size);
   // `pool` is null for a trace that outlives its context.
   static void release(block_pool *pool, u_trace_block *block);

private:
   static constexpr uint32_t max_spares = 2048;

   bool try_lock() { return !busy.test_and_set(std::memory_order_acquire); }
   void unlock() { busy.clear(std::memory_order_release); }

   std::atomic_flag busy;
   u_trace_block *spares = nullptr;
   uint32_t spare_count = 0;
};

} // namespace drvtrace::tracepoint
