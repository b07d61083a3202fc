// Carries records from any number of threads to one reader, in the order of time. Each thread has a
// lane of its own, so that logging shares no cache line.
#pragma once

#include "common/memory/event_clock.hpp"
#include "common/memory/record.hpp"

#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

namespace drvtrace::memory {

class record_queue {
public:
   // Logging threads call `wake` when there is much to read, and `relieve`, which must read, when
   // the reader is so far behind that the queue is at its limit. That limit starts `storage`
   // bytes higher, and comes down as records are read and take memory elsewhere.
   record_queue(size_t storage, std::function<void()> wake, std::function<void()> relieve);
   ~record_queue();

   // At most a few kilobytes of `bytes`. Thread-safe.
   [[gnu::always_inline]] void append(record_kind kind, const record_words &words,
                                      const void *bytes = nullptr) noexcept
   {
      // First, so that the rest overlaps the wait for the clock.
      const uint64_t now = clock.ticks();
      const size_t room = record_codec::max_size + (bytes ? words[0] : 0);
      const cached_lane &cached = cache[serial % std::size(cache)];
      lane *own = cached.own;
      if (cached.serial != serial || !own->tail->has(room)) [[unlikely]] {
         own = make_room(room);
         if (!own)
            return;
      }
      chunk &tail = *own->tail;
      const size_t used = tail.used.load(std::memory_order_relaxed);
      tail.used.store(used + own->packer.pack(tail.bytes + used, now, kind, words, bytes),
                      std::memory_order_release);
   }

   // Records that found no memory. Thread-safe.
   uint64_t lost() const { return lost_records; }

   // Thread-safe.
   uint64_t ticks() { return clock.ticks(); }

   // The rest are for one thread at a time.

   // In place of a regular `read`: returns whether the records may stay where they are, which is
   // until they are first read or outgrow the storage.
   bool keep();

   struct batch {
      std::span<const record> records; // valid until the next call of `read` or `reap`
      uint64_t ticks;                  // every record before them has now been read
   };
   // The next few hundred records.
   batch read();
   // For the ticks of the last batch, in rising order.
   uint64_t to_ns(uint64_t ticks) { return clock.to_ns(ticks); }

   // Frees the lanes of threads that have ended.
   void reap();

private:
   static constexpr uint64_t no_record = UINT64_MAX;

   // Mapped, so that the storage goes back to the system as it is read.
   struct chunk {
      static constexpr size_t size = 64 << 10;
      static chunk *map(bool populate);
      static void unmap(chunk *first);
      bool has(size_t room) const
      {
         return used.load(std::memory_order_relaxed) + room <= sizeof(bytes);
      }

      const char *end() const { return bytes + used.load(std::memory_order_acquire); }

      std::atomic<size_t> used = 0;
      std::atomic<chunk *> next = nullptr;
      alignas(64) char bytes[size - 64];
   };

   struct lane {
      // The logging thread's. `tail` changes under the mutex.
      uint32_t thread;
      chunk *tail;
      record_codec packer;

      // The reader's.
      alignas(64) chunk *head;
      const char *read = head->bytes, *readable = read;
      record next = {no_record};
      record_codec unpacker;
   };

   // A serial is never reused, so that an entry of a destroyed queue matches nothing.
   struct cached_lane {
      uint32_t serial;
      lane *own;
   };
   static inline thread_local cached_lane cache[8];

   lane *make_room(size_t room) noexcept;
   lane &own_lane();
   chunk *take_chunk();
   void recycle();
   void open_lanes(uint64_t horizon);
   bool refill(lane &from);
   record *read_lane(lane &from, uint64_t until, record *out);

   const uint32_t serial;
   const uint32_t generation;
   const std::function<void()> wake, relieve;
   event_clock clock;
   bool was_read = false;
   std::vector<lane *> open;
   chunk *finished = nullptr; // the last batch may still point into these
   std::array<record, 256> records;

   alignas(64) std::mutex mutex;
   std::vector<std::unique_ptr<lane>> lanes;
   chunk *spare = nullptr;
   size_t spare_chunks = 0;
   std::atomic<size_t> full_chunks = 0, storage;
   std::atomic<uint64_t> lost_records = 0;
};

} // namespace drvtrace::memory
