#include "common/memory/resources.hpp"

#include "util/file.hpp"

#include <fmt/format.h>

namespace drvtrace::memory {
namespace {

// The viewer hashes ids to 32 bits, and those up to here do not collide.
constexpr uint32_t max_id = 1 << 25;
static_assert(part_table::max_parts < max_id);
constexpr size_t parts_in_cache = 4096;
constexpr uint32_t max_part_number = 1023;

} // namespace

inline uint32_t
resources::new_id()
{
   return last_id < max_id && taken_ids.empty() ? ++last_id : reused_id();
}

uint32_t
resources::reused_id()
{
   for (;;) {
      if (last_id == max_id) {
         for (const part &each : parts.all()) {
            if (each.id)
               taken_ids.push_back(each.id);
         }
         std::ranges::sort(taken_ids, std::greater());
         last_id = 0;
      }
      last_id++;
      if (taken_ids.empty() || taken_ids.back() != last_id)
         return last_id;
      taken_ids.pop_back();
   }
}

[[gnu::always_inline]] inline void
resources::write_create(const part &each)
{
   if (!out)
      return;
   if (!each.more || !each.more->create.size) [[likely]]
      out->add(buffer_traits::token(each.traits, each.natural_size)
                  .set(rmv::resource_create::id, each.id));
   if (each.more)
      write_details(each);
}

void
resources::write_details(const part &each)
{
   if (auto [token, size] = each.more->create; size)
      out->add(token.set(rmv::resource_create::id, each.id), size);
   each.more->name_time = 0;
   if (!each.name().empty())
      write_name(each);
}

[[gnu::always_inline]] inline void
resources::write_bind(const part &each)
{
   using rmv::resource_bind;
   if (out) {
      out->add(rmv::blank<resource_bind>()
                  .set(resource_bind::address, each.address)
                  .set(resource_bind::size, each.size)
                  .set(resource_bind::system, each.in_system)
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
resources::write_name(const part &each)
{
   if (!out)
      return;
   part::details &more = *each.more;
   // Of two names in one unit of time, the viewer would keep the first.
   if (more.name_time == out->time())
      history::withdraw(more.name_token);
   more.name_token = out->add_userdata(
      rmv::userdata::name, {more.name.c_str(), more.name.size() + 1}, bytes_of(each.id));
   more.name_time = out->time();
}

// Returns null if the handle is alive already.
[[gnu::always_inline]] inline part *
resources::add(uint64_t handle, uint64_t size)
{
   if (part *same = parts.find(handle)) {
      same->creations++;
      return nullptr;
   }
   part &fresh = parts.add(handle, new_id());
   fresh.natural_size = size;
   return &fresh;
}

void
resources::create_buffer(uint64_t handle, uint64_t size, uint32_t traits)
{
   if (part *fresh = add(handle, size)) {
      fresh->traits = traits;
      write_create(*fresh);
   }
}

bool
resources::create(const drvtrace_resource_info &info)
{
   auto more = std::make_unique<part::details>();
   const bool exact = describe(info, more->create);
   part *fresh = add(info.handle, info.size);
   if (!fresh)
      return true;
   fresh->more = std::move(more);
   write_create(*fresh);
   return exact;
}

part &
resources::add_part(const part &first, uint32_t number)
{
   // `first` may move.
   auto more = first.more ? std::make_unique<part::details>(*first.more) : nullptr;
   const uint64_t size = first.natural_size, traits = first.traits;
   part &fresh = parts.add(first.handle, new_id());
   fresh.natural_size = size;
   fresh.more = std::move(more);
   fresh.number = number;
   fresh.traits = traits;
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
resources::resolve(const drvtrace_bind_info &info, uint64_t &address)
{
   if (info.kind == DRVTRACE_BIND_ADDRESS) {
      address = (info.base + info.offset) & rmv::resource_bind::address.max();
      return memory.holding(address);
   }
   if (info.kind == DRVTRACE_BIND_RESOURCE) {
      const part *outer = parts.find(info.base);
      if (!outer)
         return nullptr;
      address = outer->address + info.offset;
      return allocation_of(*outer);
   }
   const allocation *found = memory.find(info.base);
   address = found ? found->address + info.offset : 0;
   return found;
}

bool
resources::bind(const drvtrace_bind_info &info)
{
   part *first = parts.find(info.resource);
   uint64_t address = 0;
   const allocation *target = first ? resolve(info, address) : nullptr;
   if (!target)
      return true;
   if (address < target->address || address >= target->end() || info.part > max_part_number)
      return false;

   part *known = info.part ? parts.find(info.resource, info.part) : first;
   part &bound = known ? *known : add_part(*first, info.part);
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
   bound.in_system = target->heap == DRVTRACE_HEAP_SYSTEM;
   bound.owns_allocation = info.kind == DRVTRACE_BIND_OWN_ALLOCATION;
   write_bind(bound);
   return bound.size == wanted;
}

void
resources::rename(uint64_t handle, std::string_view name)
{
   parts.visit(handle, [&](part &each) {
      if (each.name() != name) {
         if (!each.more)
            each.more = std::make_unique<part::details>();
         each.more->name = name;
         write_name(each);
      }
      return false;
   });
}

bool
resources::destroy(uint64_t handle)
{
   part *first = parts.find(handle);
   if (!first || --first->creations)
      return false;

   bool freed = false;
   parts.visit(handle, [&](const part &old) {
      write_destroy(old);
      if (old.owns_allocation && allocation_of(old)) {
         memory.remove(old.allocation_handle);
         freed = true;
      }
      return true;
   });
   return freed;
}

void
resources::prefetch(std::span<const record> records)
{
   if (parts.all().size() < parts_in_cache)
      return;
#pragma GCC unroll 3
   for (unsigned depth = 0; depth < 3; depth++) {
      for (const record &each : records) {
         if (each.kind == record_buffer || each.kind == record_destroy)
            parts.prefetch(each.words[0], depth);
      }
   }
}

void
resources::restate(bool orphans)
{
   for (const part &each : parts.all()) {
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
   for (const part &each : parts.all()) {
      const allocation *holder = each.id ? allocation_of(each) : nullptr;
      if (holder && holder->heap != DRVTRACE_HEAP_NONE) {
         const unsigned type =
            each.more && each.more->create.size
               ? rmv::get(bytes_of(each.more->create).data(), rmv::resource_create::resource_type)
               : uint64_t(DRVTRACE_RESOURCE_BUFFER);
         owner &total = owners[{type, each.name()}];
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
