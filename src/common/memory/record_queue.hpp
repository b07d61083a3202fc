// Carries records from any number of threads to one reader, in the order of time. Each thread has a
// lane of its own, so that logging shares no cache line.
#pragma once

#include "common/memory/event_clock.hpp"

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <string_view>
#include <utility>
#include <vector>

namespace drvtrace::memory {

// The payload follows.
struct alignas(8) record {
   uint64_t ticks;
   uint16_t size; // with this header, a multiple of 8
   uint16_t kind;
   uint32_t value;
};

class record_queue {
public:
   // Logging threads call `wake` when there is much to read, and `relieve`, which must read, when
   // the reader is so far behind that the queue is at its limit.
   record_queue(std::function<void()> wake, std::function<void()> relieve);
   ~record_queue();

   // `fill` writes at most a few kilobytes of payload. Thread-safe.
   template <typename Fill>
   [[gnu::always_inline]] void append(uint16_t kind, uint32_t value, size_t payload_size,
                                      Fill &&fill) noexcept
   {
      const uint32_t size = (sizeof(record) + payload_size + 7) & ~7u;
      const cached_chunk &cached = cache[serial % std::size(cache)];
      chunk *tail = cached.tail;
      if (cached.serial != serial ||
          tail->used.load(std::memory_order_relaxed) + size > sizeof(tail->bytes)) [[unlikely]] {
         tail = make_room(size);
         if (!tail)
            return;
      }
      const uint32_t used = tail->used.load(std::memory_order_relaxed);
      auto *header = new (tail->bytes + used) record{clock.ticks(), uint16_t(size), kind, value};
      fill(header + 1);
      tail->used.store(used + size, std::memory_order_release);
   }

   // Records that found no memory. Thread-safe.
   uint64_t lost() const { return lost_records; }

   // Thread-safe.
   uint64_t ticks() const { return clock.ticks(); }

   // The rest are for one thread at a time.

   // Every record before this moment has been read.
   struct progress {
      uint64_t ticks; // the largest value once no record is left
      uint64_t ns;
   };

   // Passes at most `budget` records to `use`. Before them `set_time` gets their time in
   // nanoseconds, to within a few microseconds. `preview` gets stretches of records that are about
   // to come. None may throw.
   template <typename SetTime, typename Preview, typename Use>
   progress read(size_t budget, SetTime &&set_time, Preview &&preview, Use &&use)
   {
      constexpr uint64_t ticks_per_step = 4096;
      uint64_t next_step = 0;
      const uint64_t horizon = open_lanes();
      while (!open.empty()) {
         // The lane with the earliest record runs until it meets the next earliest.
         size_t first = 0;
         uint64_t until = horizon;
         for (size_t i = 1; i < open.size(); i++) {
            const size_t later =
               open[i].next->ticks < open[first].next->ticks ? std::exchange(first, i) : i;
            until = std::min(until, open[later].next->ticks);
         }
         cursor &from = open[first];
         do {
            const record &next = *from.next;
            if (!budget--)
               return {next.ticks, clock.to_ns(next.ticks)};
            if (next.ticks >= next_step) [[unlikely]] {
               next_step = next.ticks + ticks_per_step;
               set_time(clock.to_ns(next.ticks));
            }
            if (from.source->is_new) [[unlikely]] {
               from.source->is_new = false;
               preview(std::string_view(from.source->head->bytes, from.source->readable)
                          .substr(from.source->read));
            }
            from.source->read += next.size;
            __builtin_prefetch(reinterpret_cast<const char *>(&next) + 512);
            use(next);
            from.next = peek(*from.source);
         } while (from.next && from.next->ticks <= until);

         if (!from.next || from.next->ticks > horizon) {
            from = open.back();
            open.pop_back();
         }
      }
      const uint64_t time_ns = clock.to_ns(horizon);
      clock.advance();
      return {UINT64_MAX, time_ns};
   }

   // Frees the lanes of threads that have ended.
   void reap();

private:
   struct chunk {
      std::atomic<uint32_t> used = 0;
      std::atomic<chunk *> next = nullptr;
      alignas(64) char bytes[32 << 10];
   };

   struct alignas(64) lane {
      uint32_t thread;
      chunk *tail; // under the mutex
      // The reader's.
      chunk *head;
      uint32_t read = 0, readable = 0;
      bool is_new = false; // what is readable has not been previewed
   };

   struct cursor {
      lane *source;
      record *next;
   };

   // A serial is never reused, so that an entry of a destroyed queue matches nothing.
   struct cached_chunk {
      uint32_t serial;
      chunk *tail;
   };
   static inline thread_local cached_chunk cache[8];

   chunk *make_room(uint32_t size) noexcept;
   chunk *new_chunk_locked();
   uint64_t open_lanes();
   bool refill(lane &from);

   record *peek(lane &from)
   {
      if (from.read == from.readable && !refill(from))
         return nullptr;
      return reinterpret_cast<record *>(from.head->bytes + from.read);
   }

   const uint32_t serial;
   const uint32_t generation;
   const std::function<void()> wake, relieve;
   event_clock clock;
   std::vector<cursor> open;

   alignas(64) std::mutex mutex;
   std::vector<std::unique_ptr<lane>> lanes;
   chunk *spare = nullptr;
   std::atomic<size_t> full_chunks = 0;
   std::atomic<uint64_t> lost_records = 0;
};

} // namespace drvtrace::memory
