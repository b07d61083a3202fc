#include "common/memory/allocations.hpp"

namespace drvtrace::memory {
namespace {

constexpr uint64_t last_address = rmv::virtual_allocate::address.max();
constexpr uint64_t max_size = uint64_t(1) << 44;
// Invented addresses lie between the low and the high ranges that drivers use.
constexpr uint64_t invented_base = uint64_t(1) << 46, invented_alignment = 64 << 10;
constexpr unsigned max_attempts = 1000;

} // namespace

const allocation *
allocations::holding(uint64_t address) const
{
   auto found = by_address.upper_bound(address);
   return found != by_address.begin() && address < (--found)->second.end() ? &found->second
                                                                           : nullptr;
}

bool
allocations::is_free(const allocation &wanted) const
{
   const auto after = by_address.lower_bound(wanted.end());
   return wanted.address && wanted.end() <= last_address + 1 &&
          (after == by_address.begin() || std::prev(after)->second.end() <= wanted.address);
}

bool
allocations::add(const drvtrace_allocation_info &info)
{
   if (allocation *same = find(info.handle)) {
      same->creations++;
      return true;
   }
   if (info.size > max_size)
      return false;
   if (!info.size)
      return true;

   last_serial = last_serial % UINT32_MAX + 1;
   allocation fresh = {info.handle,
                       last_serial,
                       info.address & last_address,
                       info.size,
                       std::min(info.heap, DRVTRACE_HEAP_NONE),
                       info.internal,
                       info.imported};
   // At random, since the viewer's tree is unbalanced: rising addresses take it quadratic time.
   for (unsigned attempt = 0; !is_free(fresh); attempt++) {
      if (attempt == max_attempts)
         return false;
      fresh.address = (invented_base + random() % invented_base) & -invented_alignment;
   }

   const auto place = by_address.emplace(fresh.address, fresh).first;
   try {
      by_handle.emplace(info.handle, &place->second);
   } catch (const std::bad_alloc &) {
      by_address.erase(place);
      throw;
   }
   usage_of(fresh) += fresh.size;
   write_allocate(fresh);
   return true;
}

void
allocations::remove(uint64_t handle)
{
   allocation *found = find(handle);
   if (!found || --found->creations)
      return;
   const allocation old = *found;
   by_handle.erase(handle);
   by_address.erase(old.address);
   usage_of(old) -= old.size;
   write_free(old);
}

void
allocations::set_cpu_mapped(uint64_t handle, bool mapped)
{
   if (allocation *found = find(handle)) {
      found->cpu_mapped = mapped;
      write_cpu_map(*found);
   }
}

void
allocations::set_resident(uint64_t handle, bool resident)
{
   allocation *found = find(handle);
   if (found && (resident ? !found->resident++ : found->resident && !--found->resident))
      write_residency(*found);
}

void
allocations::write_allocate(const allocation &each)
{
   using rmv::virtual_allocate;
   const bool has_heap = each.heap != DRVTRACE_HEAP_NONE;
   for (uint64_t at = each.address; out && at < each.end(); at += allocation::piece_size) {
      out->add(
         rmv::blank<virtual_allocate>()
            .set(virtual_allocate::last_page, (each.end_of_piece(at) - at) / rmv::page_size - 1)
            .set(virtual_allocate::owner, each.internal ? rmv::driver_owner : 0)
            .set(virtual_allocate::address, at)
            .set(virtual_allocate::heap, has_heap ? each.heap : 0)
            .set(virtual_allocate::heap_count, has_heap)
            .set(virtual_allocate::external, each.imported));
   }
}

void
allocations::write_free(const allocation &each)
{
   for (uint64_t at = each.address; out && at < each.end(); at += allocation::piece_size)
      out->add(rmv::blank<rmv::virtual_free>().set(rmv::virtual_free::address, at));
}

void
allocations::write_cpu_map(const allocation &each)
{
   if (out) {
      out->add(rmv::blank<rmv::cpu_map>()
                  .set(rmv::cpu_map::address, each.address)
                  .set(rmv::cpu_map::unmap, !each.cpu_mapped));
   }
}

void
allocations::write_residency(const allocation &each)
{
   if (out) {
      out->add(rmv::blank<rmv::resource_reference>()
                  .set(rmv::resource_reference::address, each.address)
                  .set(rmv::resource_reference::remove, !each.resident));
   }
}

void
allocations::restate()
{
   std::vector<const allocation *> order;
   order.reserve(by_address.size());
   for (const auto &[address, each] : by_address)
      order.push_back(&each);
   std::ranges::shuffle(order, random);

   for (const allocation *each : order) {
      write_allocate(*each);
      if (each->cpu_mapped)
         write_cpu_map(*each);
      if (each->resident)
         write_residency(*each);
   }
}

} // namespace drvtrace::memory
