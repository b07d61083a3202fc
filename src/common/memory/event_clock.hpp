#pragma once

#include "util/clock.hpp"

#include <atomic>
#include <deque>

namespace drvtrace::memory {

// The cheapest clock that orders events across threads: the time-stamp counter where the kernel
// trusts it, and otherwise now_ns.
class event_clock {
public:
   event_clock();

   // Never goes back, and is not earlier than any load before it. Thread-safe.
   uint64_t ticks()
   {
#if defined(__x86_64__) || defined(__i386__)
      if (uses_counter.load(std::memory_order_relaxed)) [[likely]] {
         const uint64_t floor = sampled_ticks.load(std::memory_order_relaxed);
         asm volatile("lfence" ::: "memory");
         if (const uint64_t count = __builtin_ia32_rdtsc(); count >= floor) [[likely]]
            return count;
         uses_counter = false; // a suspend has reset it
      }
#endif
      return after_any_count + now_ns();
   }

   // The rest are for one thread at a time.

   // Notes how ticks and nanoseconds stand, and returns the ticks.
   uint64_t sample();
   // For ticks up to the last sample, in rising order. Forgets the samples before them.
   uint64_t to_ns(uint64_t ticks);
   size_t bytes_held() const
   {
      return samples.size() * sizeof(reading);
   }

private:
   static constexpr uint64_t after_any_count = uint64_t(1) << 63;

   struct reading {
      uint64_t ticks, ns;
   };

   std::atomic<bool> uses_counter = false;
   std::atomic<uint64_t> sampled_ticks = 0;
   // Off the cache line that every logging thread reads.
   alignas(64) std::deque<reading> samples;
};

} // namespace drvtrace::memory
