#include "common/memory/record_queue.hpp"

#include "util/process.hpp"

#include <algorithm>
#include <csignal>
#include <sys/mman.h>
#include <unistd.h>

namespace drvtrace::memory {
namespace {

constexpr size_t chunks_per_wake = 4;
// How far the reader may fall behind.
constexpr size_t slack_chunks = 48;

std::atomic<uint32_t> queues_made;

} // namespace

record_queue::chunk *
record_queue::chunk::map(bool populate)
{
   void *pages = mmap(nullptr, sizeof(chunk), PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | (populate ? MAP_POPULATE : 0), -1, 0);
   if (pages == MAP_FAILED)
      throw std::bad_alloc();
   return new (pages) chunk;
}

void
record_queue::chunk::unmap(chunk *first)
{
   while (first)
      munmap(std::exchange(first, first->next), sizeof(chunk));
}

record_queue::record_queue(size_t storage, std::function<void()> wake,
                           std::function<void()> relieve)
   : serial(++queues_made), generation(fork_generation()), wake(std::move(wake)),
     relieve(std::move(relieve)), storage(storage)
{
}

record_queue::~record_queue()
{
   chunk::unmap(spare);
   chunk::unmap(finished);
   for (const auto &each : lanes)
      chunk::unmap(each->head);
}

record_queue::lane &
record_queue::own_lane()
{
   const std::lock_guard lock(mutex);
   const auto found = std::ranges::find(lanes, thread_id(), &lane::thread);
   if (found != lanes.end()) {
      // It may be that of an ended thread with the same id, whose writes this makes visible.
      std::ignore = (*found)->tail->end();
      return **found;
   }
   // Most threads log little, and touch one page of their first chunk.
   std::unique_ptr<chunk, decltype(&chunk::unmap)> first(chunk::map(false), chunk::unmap);
   lanes.push_back(std::make_unique<lane>(lane{thread_id(), first.get(), {}, first.get()}));
   std::ignore = first.release();
   return *lanes.back();
}

record_queue::chunk *
record_queue::take_chunk()
{
   if (const std::lock_guard lock(mutex); spare) {
      spare_chunks--;
      return new (std::exchange(spare, spare->next)) chunk;
   }
   return chunk::map(true); // half the cost of a fault for each page
}

void
record_queue::recycle()
{
   while (chunk *used = finished) {
      finished = used->next.exchange(nullptr);
      full_chunks--;
      // By less than was freed, or a thread at the limit would have to read all the storage.
      storage -= std::min<size_t>(storage, chunk::size / 2);
      if (const std::lock_guard lock(mutex); spare_chunks + full_chunks < slack_chunks) {
         spare_chunks++;
         used->next = std::exchange(spare, used);
         continue;
      }
      chunk::unmap(used);
   }
}

record_queue::lane *
record_queue::make_room(size_t room) noexcept
{
   if (generation != fork_generation())
      return nullptr;
   try {
      lane &own = own_lane();
      cache[serial % std::size(cache)] = {serial, &own};
      if (own.tail->has(room))
         return &own;

      // Dropping a record would make every later capture wrong.
      while (full_chunks >= slack_chunks + storage / chunk::size)
         relieve();
      chunk *fresh = take_chunk();
      const bool much_to_read = ++full_chunks % chunks_per_wake == 0;
      {
         const std::lock_guard lock(mutex);
         std::exchange(own.tail, fresh)->next.store(fresh, std::memory_order_release);
      }
      if (much_to_read)
         wake();
      return &own;
   } catch (const std::exception &) {
      lost_records++;
      return nullptr;
   }
}

bool
record_queue::keep()
{
   if (const std::lock_guard lock(mutex);
       was_read || (full_chunks + lanes.size()) * chunk::size + clock.bytes_held() >= storage)
      return false;
   clock.sample();
   return true;
}

bool
record_queue::refill(lane &from)
{
   for (;;) {
      // In this order: a chunk's end is final once it has a successor.
      chunk *next = from.head->next.load(std::memory_order_acquire);
      from.readable = from.head->end();
      if (from.read != from.readable)
         return true;
      if (!next)
         return false;
      from.head->next = finished;
      finished = std::exchange(from.head, next);
      from.read = next->bytes;
   }
}

// Each lane's next record is unpacked ahead, for its ticks. Returns the end of what was written.
record *
record_queue::read_lane(lane &from, uint64_t until, record *out)
{
   record *const last = &records.back();
   for (*out = from.next; out != last && out->ticks <= until;) {
      out++;
      if (from.read == from.readable && !refill(from)) [[unlikely]] {
         out->ticks = no_record;
      } else {
         __builtin_prefetch(from.read + 512);
         from.read = from.unpacker.unpack(from.read, *out);
      }
   }
   from.next = *out;
   return out;
}

void
record_queue::open_lanes(uint64_t horizon)
{
   open.clear();
   {
      const std::lock_guard lock(mutex);
      for (const auto &each : lanes)
         open.push_back(each.get());
   }
   for (lane *each : open) {
      if (each->next.ticks == no_record && refill(*each))
         each->read = each->unpacker.unpack(each->read, each->next);
   }
   std::erase_if(open, [&](const lane *each) { return each->next.ticks > horizon; });
}

record_queue::batch
record_queue::read()
{
   was_read = true;
   recycle();
   // Whatever led to a record was appended before that record read the clock. So if the lanes are
   // looked at after the horizon is read, no record up to the horizon lacks its causes.
   const uint64_t horizon = clock.sample();
   open_lanes(horizon);

   record *end = records.data();
   while (!open.empty()) {
      // The lane with the earliest record runs until it meets the next earliest.
      size_t first = 0;
      uint64_t until = horizon;
      for (size_t i = 1; i < open.size(); i++) {
         const size_t later =
            open[i]->next.ticks < open[first]->next.ticks ? std::exchange(first, i) : i;
         until = std::min(until, open[later]->next.ticks);
      }
      lane &from = *open[first];
      if (end == &records.back())
         return {{records.data(), end}, from.next.ticks};
      end = read_lane(from, until, end);
      if (from.next.ticks > horizon) {
         open[first] = open.back();
         open.pop_back();
      }
   }
   return {{records.data(), end}, horizon};
}

void
record_queue::reap()
{
   const std::lock_guard lock(mutex);
   std::erase_if(lanes, [](const std::unique_ptr<lane> &each) {
      const bool ended = tgkill(getpid(), each->thread, 0) != 0 && errno == ESRCH;
      if (!ended || each->next.ticks != no_record || each->read != each->tail->end())
         return false;
      chunk::unmap(each->head);
      return true;
   });
}

} // namespace drvtrace::memory
