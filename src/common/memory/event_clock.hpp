#pragma once

#include "util/clock.hpp"

#include <algorithm>

namespace drvtrace::memory {

// The cheapest clock that orders events across threads: the time-stamp counter where the kernel
// trusts it, and otherwise now_ns.
class event_clock {
public:
   event_clock();

   // Not earlier than any load before it. Thread-safe.
   uint64_t ticks() const
   {
#if defined(__x86_64__) || defined(__i386__)
      if (counter) [[likely]] {
         asm volatile("lfence" ::: "memory");
         return __builtin_ia32_rdtsc();
      }
#endif
      return now_ns();
   }

   // The rest are for one thread at a time.

   // Returns the present ticks, and prepares to_ns for those since the last call to `advance`.
   uint64_t sample();
   void advance()
   {
      origin = latest;
   }

   uint64_t to_ns(uint64_t ticks) const
   {
      const auto since = std::max(int64_t(ticks - origin.ticks), int64_t(0));
      return std::min(origin.ns + int64_t(double(since) * ns_per_tick), latest.ns);
   }

private:
   struct reading {
      uint64_t ticks, ns;
   };

   bool counter = false;
   // Off the cache line that every logging thread reads.
   alignas(64) reading origin = {};
   reading latest = {};
   double ns_per_tick = 0;
};

} // namespace drvtrace::memory
