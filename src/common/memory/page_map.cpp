#include "common/memory/page_map.hpp"

#include <unistd.h>

namespace drvtrace::memory {
namespace {

// The viewer refuses a file that has ever mapped more than 65536 windows of 1 MiB, or 4096
// directories of 256 MiB. A file has two generations.
constexpr uint64_t window_pages = 256, directory_windows = 256;
constexpr size_t max_windows = 65536 / 2, max_directories = 4096 / 2;

using rmv::page_table_update;

} // namespace

page_map::page_map(history &out, const drvtrace_memory_params &params)
   : out(out), local_size(params.heap_sizes[DRVTRACE_HEAP_LOCAL] / rmv::page_size),
     invisible_size(params.heap_sizes[DRVTRACE_HEAP_INVISIBLE] / rmv::page_size),
     process_id(getpid())
{
}

bool
page_map::reserve_windows(uint64_t first, uint64_t end)
{
   const uint64_t first_window = first / window_pages, last_window = (end - 1) / window_pages;
   if (last_window - first_window >= max_windows)
      return false;
   for (uint64_t window = first_window; window <= last_window; window++) {
      if (!windows.contains(window) &&
          (windows.size() == max_windows || directories.size() == max_directories))
         return false;
      windows.insert(window);
      directories.insert(window / directory_windows);
   }
   return true;
}

// The viewer tells the heap from the physical address, where 0 means system memory. Drivers do not
// know the real one, so every range starts at the second page of its heap.
void
page_map::write(uint64_t first, uint64_t end, drvtrace_heap heap)
{
   const bool invisible = heap == DRVTRACE_HEAP_INVISIBLE && invisible_size > 1;
   const uint64_t heap_size = invisible ? invisible_size : local_size;
   const bool on_device = heap < DRVTRACE_HEAP_SYSTEM && heap_size > 1;
   const uint64_t physical = on_device ? (invisible ? local_size : 0) + 1 : 0;
   const uint64_t step = std::min(page_table_update::pages.max(), on_device ? heap_size - 1 : ~0u);

   for (; first < end; first += step) {
      out.add(rmv::blank<page_table_update>()
                 .set(page_table_update::virtual_page, first)
                 .set(page_table_update::physical_page, physical)
                 .set(page_table_update::pages, std::min(step, end - first))
                 .set(page_table_update::page_size, 1)
                 .set(page_table_update::unmap, heap == DRVTRACE_HEAP_NONE)
                 .set(page_table_update::process_id, process_id)
                 .set(page_table_update::kind, 1));
   }
}

void
page_map::unmap(uint64_t first, uint64_t end)
{
   auto next = mapped.upper_bound(first);
   if (next != mapped.begin() && std::prev(next)->second.end > first)
      --next;
   while (next != mapped.end() && next->first < end) {
      const auto [start, old] = *next;
      write(std::max(start, first), std::min(old.end, end), DRVTRACE_HEAP_NONE);
      next = mapped.erase(next);
      if (start < first)
         mapped[start] = {first, old.heap};
      if (old.end > end) {
         mapped[end] = old;
         break;
      }
   }
}

bool
page_map::update(uint64_t address, uint64_t size, drvtrace_heap heap)
{
   constexpr uint64_t last_address = rmv::virtual_allocate::address.max();
   address &= last_address;
   if (!size)
      return true;
   const uint64_t first = address / rmv::page_size;
   const uint64_t end = (address + std::min(size - 1, last_address - address)) / rmv::page_size + 1;

   // A driver without VM binds maps its buffer objects again at each submit.
   if (const auto same = mapped.find(first);
       same != mapped.end() && same->second.end == end && same->second.heap == heap)
      return true;
   unmap(first, end);
   if (heap >= DRVTRACE_HEAP_NONE)
      return true;
   if (!reserve_windows(first, end))
      return false;
   mapped[first] = {end, heap};
   write(first, end, heap);
   return true;
}

void
page_map::restate()
{
   windows.clear();
   directories.clear();
   for (const auto &[first, each] : mapped) {
      reserve_windows(first, each.end);
      write(first, each.end, each.heap);
   }
}

} // namespace drvtrace::memory
