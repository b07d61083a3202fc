#include "common/memory/resources.hpp"

#include "util/file.hpp"

#include <fmt/format.h>

namespace drvtrace::memory {
namespace {

// The viewer hashes ids to 32 bits, and those up to here do not collide.
constexpr uint32_t max_id = 1 << 25;
constexpr uint32_t max_live_parts = max_id / 2;
constexpr uint32_t max_part_number = 1023;

} // namespace

uint32_t
resources::new_id()
{
   for (;;) {
      if (last_id == max_id) [[unlikely]] {
         for (const part &each : parts) {
            if (each.id)
               taken_ids.push_back(each.id);
         }
         std::ranges::sort(taken_ids, std::greater());
         last_id = 0;
      }
      last_id++;
      if (taken_ids.empty() || taken_ids.back() != last_id) [[likely]]
         return last_id;
      taken_ids.pop_back();
   }
}

inline uint32_t
resources::add_part()
{
   if (spare == none) [[unlikely]] {
      if (parts.size() == max_live_parts)
         throw std::bad_alloc();
      parts.emplace_back().next = none;
      spare = parts.size() - 1;
   }
   const uint32_t id = last_id < max_id && taken_ids.empty() ? ++last_id : new_id(), index = spare;
   part &fresh = parts[index];
   spare = std::exchange(fresh.next, none);
   fresh.id = id;
   fresh.number = 0;
   fresh.creations = 1;
   fresh.allocation_serial = 0;
   fresh.owns_allocation = false;
   fresh.name_time = 0;
   return index;
}

[[gnu::always_inline]] inline void
resources::write_create(part &each)
{
   if (out) {
      const auto &words = each.create.token.words;
      const size_t size = each.create.size;
      char *token = out->reserve(sizeof(words), size);
      uint64_t id = rmv::token<8>().set(rmv::resource_create::id, each.id).words[0];
      for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
         const uint64_t word = words[at / sizeof(uint64_t)] | std::exchange(id, 0);
         memcpy(token + at, &word, sizeof(word));
      }
   }
   if (!each.name.empty()) [[unlikely]] {
      each.name_time = 0;
      write_name(each);
   }
}

inline void
resources::write_bind(const part &each)
{
   using rmv::resource_bind;
   if (out) {
      out->add(rmv::blank<resource_bind>()
                  .set(resource_bind::address, each.address)
                  .set(resource_bind::size, each.size)
                  .set(resource_bind::system, each.heap == DRVTRACE_HEAP_SYSTEM)
                  .set(resource_bind::id, each.id));
   }
}

inline void
resources::write_destroy(const part &each)
{
   if (out)
      out->add(rmv::blank<rmv::resource_destroy>().set(rmv::resource_destroy::id, each.id));
}

void
resources::write_name(part &each)
{
   if (!out)
      return;
   // Of two names in one unit of time, the viewer would keep the first.
   if (each.name_time == out->time())
      history::withdraw(each.name_token);
   each.name_token = out->add_userdata(
      rmv::userdata::name, {each.name.c_str(), each.name.size() + 1}, bytes_of(each.id));
   each.name_time = out->time();
}

bool
resources::create(const drvtrace_resource_info &info)
{
   const auto [entry, is_new] = by_handle.try_emplace(info.handle, none);
   if (!is_new) {
      parts[entry->second].creations++;
      return true;
   }
   try {
      entry.value() = add_part();
   } catch (const std::bad_alloc &) {
      by_handle.erase(entry);
      throw;
   }
   part &fresh = parts[entry->second];
   fresh.natural_size = info.size;
   const bool exact = describe(info, fresh.create);
   write_create(fresh);
   return exact;
}

resources::part &
resources::find_part(uint32_t first, uint32_t number)
{
   uint32_t index = first;
   while (parts[index].number != number && parts[index].next != none)
      index = parts[index].next;
   if (parts[index].number == number)
      return parts[index];

   const uint32_t added = add_part();
   parts[index].next = added;
   part &fresh = parts[added];
   fresh.number = number;
   fresh.natural_size = parts[first].natural_size;
   fresh.create = parts[first].create;
   fresh.name = parts[first].name;
   write_create(fresh);
   return fresh;
}

const allocation *
resources::allocation_of(const part &each) const
{
   const allocation *found = each.allocation_serial ? memory.find(each.allocation_handle) : nullptr;
   return found && found->serial == each.allocation_serial ? found : nullptr;
}

inline const allocation *
resources::resolve(const drvtrace_bind_info &info, uint64_t &address) const
{
   if (info.kind == DRVTRACE_BIND_ADDRESS) {
      address = (info.base + info.offset) & rmv::resource_bind::address.max();
      return memory.holding(address);
   }
   if (info.kind == DRVTRACE_BIND_RESOURCE) {
      const auto outer = by_handle.find(info.base);
      if (outer == by_handle.end())
         return nullptr;
      address = parts[outer->second].address + info.offset;
      return allocation_of(parts[outer->second]);
   }
   const allocation *found = memory.find(info.base);
   address = found ? found->address + info.offset : 0;
   return found;
}

bool
resources::bind(const drvtrace_bind_info &info)
{
   const auto entry = by_handle.find(info.resource);
   uint64_t address = 0;
   const allocation *target = entry == by_handle.end() ? nullptr : resolve(info, address);
   if (!target)
      return true;
   if (address < target->address || address >= target->end() || info.part > max_part_number)
      return false;

   part &bound = info.part ? find_part(entry->second, info.part) : parts[entry->second];
   // The viewer cannot move most types, so it gets a new resource.
   if (bound.allocation_serial) [[unlikely]] {
      write_destroy(bound);
      bound.id = new_id();
      write_create(bound);
   }
   const uint64_t wanted = info.size ? info.size : bound.natural_size;
   bound.allocation_handle = target->handle;
   bound.allocation_serial = target->serial;
   bound.address = address;
   bound.size = std::min(wanted, target->end_of_piece(address) - address);
   bound.heap = target->heap;
   bound.owns_allocation = info.kind == DRVTRACE_BIND_OWN_ALLOCATION;
   write_bind(bound);
   return bound.size == wanted;
}

void
resources::rename(uint64_t handle, std::string_view name)
{
   const auto entry = by_handle.find(handle);
   if (entry == by_handle.end())
      return;
   for (uint32_t index = entry->second; index != none; index = parts[index].next) {
      if (parts[index].name != name) {
         parts[index].name = name;
         write_name(parts[index]);
      }
   }
}

bool
resources::destroy(uint64_t handle)
{
   const auto entry = by_handle.find(handle);
   if (entry == by_handle.end() || --parts[entry->second].creations)
      return false;
   uint32_t index = entry->second;
   by_handle.erase(entry);

   bool freed = false;
   while (index != none) {
      part &old = parts[index];
      write_destroy(old);
      if (old.owns_allocation && allocation_of(old)) {
         memory.remove(old.allocation_handle);
         freed = true;
      }
      old.id = 0;
      old.name.clear();
      index = std::exchange(old.next, std::exchange(spare, index));
   }
   return freed;
}

void
resources::restate(bool orphans)
{
   for (part &each : parts) {
      if (!each.id || orphans != (each.allocation_serial && !allocation_of(each)))
         continue;
      write_create(each);
      if (orphans) {
         // Its memory was freed under it, which only a stand-in for that memory can show.
         const allocation freed = {.address = each.address,
                                   .size = std::max<uint64_t>(each.size, 1),
                                   .heap = DRVTRACE_HEAP_NONE};
         memory.write_allocate(freed);
         write_bind(each);
         memory.write_free(freed);
      } else if (each.allocation_serial) {
         write_bind(each);
      }
   }
}

std::string
resources::largest_owners() const
{
   struct owner {
      uint64_t bytes = 0, count = 0;
   };
   using key = std::pair<unsigned, std::string_view>;
   std::map<key, owner> owners;
   for (const part &each : parts) {
      const unsigned type =
         rmv::get(bytes_of(each.create).data(), rmv::resource_create::resource_type);
      if (each.id && allocation_of(each) && each.heap != DRVTRACE_HEAP_NONE) {
         owner &total = owners[{type, each.name}];
         total.bytes += each.size;
         total.count++;
      }
   }

   std::vector<std::pair<key, owner>> largest(std::min<size_t>(owners.size(), 8));
   std::partial_sort_copy(
      owners.begin(), owners.end(), largest.begin(), largest.end(),
      [](const auto &a, const auto &b) { return a.second.bytes > b.second.bytes; });
   std::string text;
   for (const auto &[who, total] : largest) {
      const auto &[type, name] = who;
      text += fmt::format(
         "{}{} {} ({}{})", text.empty() ? "" : ", ",
         name.empty() ? "unnamed" : fmt::format("'{:.60}'", name),
         type == DRVTRACE_RESOURCE_HEAP ? "memory" : rmv::resource_kinds[type].name,
         size_text(total.bytes), total.count > 1 ? fmt::format(" in {}", total.count) : "");
   }
   return text;
}

std::string
size_text(uint64_t bytes)
{
   return bytes < 1 << 20 ? fmt::format("{} bytes", bytes)
                          : fmt::format("{:.1f} MiB", double(bytes) / (1 << 20));
}

} // namespace drvtrace::memory
