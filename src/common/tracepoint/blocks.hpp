#pragma once

#include "util/process.hpp"

#include <atomic>
#include <cstdint>
#include <mutex>

// Host memory for events. It is only appended to, so clones share it.
struct alignas(8) u_trace_block {
   std::atomic<uint32_t> references;
   uint32_t size;
   u_trace_block *next_spare;

   char *bytes() { return reinterpret_cast<char *>(this + 1); }
};

namespace drvtrace::tracepoint {

// Keeps some freed blocks, since malloc would hand their pages back to the kernel between frames.
// Thread-safe. A block may be released to another pool than its own.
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

   bool pools(uint32_t size) const { return size == usual_size && generation == fork_generation(); }

   const uint32_t generation = fork_generation();
   std::mutex mutex;
   u_trace_block *spares = nullptr;
   uint32_t spare_count = 0;
};

} // namespace drvtrace::tracepoint
