#include "common/memory/record_queue.hpp"

#include "util/log.hpp"
#include "util/process.hpp"

#include <csignal>
#include <unistd.h>

namespace drvtrace::memory {
namespace {

constexpr size_t chunks_per_wake = 16;
constexpr size_t max_full_chunks = 96;

std::atomic<uint32_t> queues_made;

} // namespace

record_queue::record_queue(std::function<void()> wake, std::function<void()> relieve)
   : serial(++queues_made), generation(fork_generation()), wake(std::move(wake)),
     relieve(std::move(relieve))
{
}

record_queue::~record_queue()
{
   const auto free_list = [](chunk *next) {
      while (next)
         delete std::exchange(next, next->next);
   };
   free_list(spare);
   for (const auto &each : lanes)
      free_list(each->head);
}

record_queue::chunk *
record_queue::new_chunk_locked()
{
   if (!spare)
      return new chunk;
   chunk *result = std::exchange(spare, spare->next);
   result->used.store(0, std::memory_order_relaxed);
   result->next.store(nullptr, std::memory_order_relaxed);
   return result;
}

record_queue::chunk *
record_queue::make_room(uint32_t size) noexcept
{
   if (generation != fork_generation())
      return nullptr;
   try {
      // Dropping a record would make every later capture wrong.
      while (full_chunks >= max_full_chunks)
         relieve();

      std::unique_lock lock(mutex);
      const uint32_t thread = thread_id();
      auto found = std::ranges::find(lanes, thread, &lane::thread);
      if (found == lanes.end()) {
         std::unique_ptr<chunk> first(new_chunk_locked());
         found =
            lanes.insert(found, std::make_unique<lane>(lane{thread, first.get(), first.get()}));
         std::ignore = first.release();
      }

      lane &own = **found;
      bool much_to_read = false;
      if (own.tail->used + size > sizeof(chunk::bytes)) {
         chunk *fresh = new_chunk_locked();
         much_to_read = ++full_chunks % chunks_per_wake == 0;
         std::exchange(own.tail, fresh)->next.store(fresh, std::memory_order_release);
      }
      chunk *tail = own.tail;
      cache[serial % std::size(cache)] = {serial, tail};
      lock.unlock();
      if (much_to_read)
         wake();
      return tail;
   } catch (const std::exception &) {
      lost_records++;
      return nullptr;
   }
}

bool
record_queue::refill(lane &from)
{
   for (;;) {
      // In this order: a chunk's size is final once it has a successor.
      chunk *next = from.head->next.load(std::memory_order_acquire);
      from.readable = from.head->used.load(std::memory_order_acquire);
      from.is_new = from.read < from.readable;
      if (from.is_new)
         return true;
      if (!next)
         return false;

      const std::lock_guard lock(mutex);
      from.head->next.store(spare, std::memory_order_relaxed);
      spare = std::exchange(from.head, next);
      from.read = 0;
      full_chunks--;
   }
}

// Whatever led to a record was appended before that record read the clock. So if the lanes are
// looked at after the horizon is read, no record up to the horizon lacks its causes.
uint64_t
record_queue::open_lanes()
{
   const uint64_t horizon = clock.sample();
   open.clear();
   {
      const std::lock_guard lock(mutex);
      for (const auto &each : lanes)
         open.push_back({each.get(), nullptr});
   }
   for (cursor &each : open)
      each.next = peek(*each.source);

   const uint64_t now = clock.ticks();
   for (cursor &each : open) {
      // Only a suspend, which may reset the counter, leaves a record in the future.
      if (each.next && each.next->ticks > now)
         each.next->ticks = 0;
   }
   std::erase_if(open,
                 [&](const cursor &each) { return !each.next || each.next->ticks > horizon; });
   return horizon;
}

void
record_queue::reap()
{
   const std::lock_guard lock(mutex);
   std::erase_if(lanes, [](const std::unique_ptr<lane> &each) {
      const bool ended = tgkill(getpid(), each->thread, 0) != 0 && errno == ESRCH;
      if (!ended || each->head != each->tail || each->read != each->head->used)
         return false;
      delete each->head;
      return true;
   });
}

} // namespace drvtrace::memory
