#include "tools/rmv/replay.hpp"

namespace drvtrace::tools {
namespace {

using rmv::get;

// Names that nothing alive has any more, and names that wait for their resource.
constexpr size_t max_past_names = 1 << 16;

} // namespace

rmv_replay::rmv_replay(input_file &file, const rmv_container &container)
   : all_visible(!container.heap_sizes[DRVTRACE_HEAP_INVISIBLE] ||
                 container.family == rmv::all_visible_family)
{
   std::deque<token_stream> streams;
   std::vector<token_stream *> open;
   for (const rmv_stream &stream : container.streams) {
      if (streams.emplace_back(file, stream).advance())
         open.push_back(&streams.back());
   }
   if (open.empty())
      return;
   hertz = open.front()->hertz;
   first_ticks = last_ticks = std::ranges::min(open, {}, &token_stream::ticks)->ticks;
   merge_tokens(open, [&](const token_stream &from) { apply(from); });
}

inline void
rmv_replay::apply(const token_stream &from)
{
   const char *token = from.token.data();
   tokens++;
   last_ticks = std::max(last_ticks, from.ticks);
   switch (get(token, rmv::token_type)) {
   case rmv::resource_create::type:
      return create(token);
   case rmv::resource_bind::type:
      return bind(token);
   case rmv::resource_destroy::type:
      return destroy(get(token, rmv::resource_destroy::id));
   case rmv::virtual_allocate::type:
      return allocate(from);
   case rmv::virtual_free::type:
      return free(get(token, rmv::virtual_free::address));
   case rmv::userdata::type:
      return userdata(from);
   case rmv::cpu_map::type:
      return set_flag(get(token, rmv::cpu_map::address), &rmv_allocation::cpu_mapped,
                      !get(token, rmv::cpu_map::unmap));
   case rmv::resource_reference::type:
      return set_flag(get(token, rmv::resource_reference::address), &rmv_allocation::resident,
                      !get(token, rmv::resource_reference::remove));
   case rmv::misc::type:
      submits += get(token, rmv::misc::kind) <= DRVTRACE_MARK_SUBMIT_COPY;
      presents += get(token, rmv::misc::kind) == DRVTRACE_MARK_PRESENT;
   }
}

std::map<uint64_t, rmv_allocation>::iterator
rmv_replay::holding(uint64_t address)
{
   auto found = allocations.upper_bound(address);
   if (found == allocations.begin())
      return allocations.end();
   --found;
   return address - found->first < found->second.size ? found : allocations.end();
}

rmv_allocation *
rmv_replay::allocation_of(const rmv_resource &resource)
{
   const auto found = allocations.find(resource.allocation_address);
   return found != allocations.end() && found->second.serial == resource.allocation_serial
             ? &found->second
             : nullptr;
}

void
rmv_replay::allocate(uint64_t address, rmv_allocation fresh)
{
   // A free was lost, since two cannot start at one address.
   if (allocations.contains(address))
      free(address);
   fresh.serial = ++serial;
   allocations.emplace(address, fresh);
   heaps[fresh.heap].add(fresh.size, last_ticks);
   if (fresh.heap != DRVTRACE_HEAP_NONE)
      total.add(fresh.size, last_ticks);
}

void
rmv_replay::allocate(const token_stream &from)
{
   using rmv::virtual_allocate;
   const char *token = from.token.data();
   uint8_t heap = std::min<uint64_t>(get(token, virtual_allocate::heap), DRVTRACE_HEAP_SYSTEM);
   if (from.version >= 16 && !get(token, virtual_allocate::heap_count))
      heap = DRVTRACE_HEAP_NONE;
   else if (heap == DRVTRACE_HEAP_INVISIBLE && all_visible)
      heap = DRVTRACE_HEAP_LOCAL;
   allocate(get(token, virtual_allocate::address),
            {.size = (get(token, virtual_allocate::last_page) + 1) * rmv::page_size,
             .heap = heap,
             .internal = get(token, virtual_allocate::owner) != 0,
             .imported = from.version >= 18 && get(token, virtual_allocate::external)});
}

void
rmv_replay::free(uint64_t address)
{
   const auto found = holding(address);
   if (found == allocations.end())
      return;
   const rmv_allocation &old = found->second;
   heaps[old.heap].bytes -= old.size;
   total.bytes -= old.heap == DRVTRACE_HEAP_NONE ? 0 : old.size;
   allocations.erase(found);
}

void
rmv_replay::set_flag(uint64_t address, bool rmv_allocation::*flag, bool value)
{
   if (const auto found = holding(address); found != allocations.end())
      found->second.*flag = value;
}

rmv_resource *
rmv_replay::find(uint32_t id)
{
   const auto found = resources.find(id);
   return found == resources.end() ? nullptr : &found.value();
}

void
rmv_replay::create(const char *token)
{
   rmv_resource fresh = {.serial = ++serial,
                         .type = uint8_t(get(token, rmv::resource_create::resource_type))};
   if (fresh.type == DRVTRACE_RESOURCE_IMAGE)
      fresh.image_flags = get(token, rmv::image::flags);
   const auto [place, is_new] = resources.try_emplace(get(token, rmv::resource_create::id), fresh);
   if (!is_new)
      shadowed.push_back(std::exchange(place.value(), fresh));
}

void
rmv_replay::resize(rmv_resource &resource, uint64_t size)
{
   if (resource.name)
      resource.name->second.used.add(size - resource.size, last_ticks);
   types[resource.type].add(size - resource.size, last_ticks);
   resource.size = size;
}

void
rmv_replay::bind(const char *token)
{
   using rmv::resource_bind;
   const uint32_t id = get(token, resource_bind::id);
   rmv_resource *resource = find(id);
   if (!resource)
      return;
   const bool can_move = resource->type == DRVTRACE_RESOURCE_BUFFER ||
                         resource->type == DRVTRACE_RESOURCE_HEAP ||
                         resource->type == DRVTRACE_RESOURCE_COMMAND_BUFFER;
   if (resource->allocation_serial && !can_move)
      return;

   // Memory of the CPU's alone has no address.
   const uint64_t address = get(token, resource_bind::address);
   const bool on_cpu = !address && get(token, resource_bind::system);
   resource->address = address;
   resource->allocation_serial = 0;
   resize(*resource, on_cpu ? 0 : get(token, resource_bind::size));
   if (on_cpu)
      return;

   auto found = holding(address);
   if (found == allocations.end() && resource->image_flags & rmv::image::shareable) {
      // It is another process's, and the viewer makes up an allocation.
      allocate(address,
               {.size = resource->size & -rmv::page_size, .internal = true, .imported = true});
      return;
   }
   if (found == allocations.end())
      return;
   rmv_allocation &memory = found->second;
   resource->allocation_address = found->first;
   resource->allocation_serial = memory.serial;
   if (resource->type == DRVTRACE_RESOURCE_HEAP && address == found->first)
      memory.heap_id = id;
   if (resource->image_flags & rmv::image::partially_resident &&
       memory.heap != DRVTRACE_HEAP_NONE) {
      heaps[std::exchange(memory.heap, DRVTRACE_HEAP_NONE)].bytes -= memory.size;
      total.bytes -= memory.size;
      heaps[DRVTRACE_HEAP_NONE].add(memory.size, last_ticks);
   }
}

void
rmv_replay::destroy(uint32_t id)
{
   const auto found = resources.find(id);
   if (found == resources.end())
      return;
   if (found->second.name)
      set_name(found.value(), {});
   resize(found.value(), 0);
   if (const uint32_t correlation = found->second.correlation;
       correlation && resolve(correlation) == id)
      correlations.erase(correlation);
   resources.erase(found);
}

// Keeps memory in proportion to what is alive, though the names of a long run never repeat.
void
rmv_replay::forget_small_names()
{
   std::vector<name_groups::iterator> past;
   for (auto each = names.begin(); each != names.end(); ++each) {
      if (!each->second.count)
         past.push_back(each);
   }
   const auto smaller = past.begin() + std::min(past.size(), max_past_names / 4);
   std::ranges::nth_element(past, smaller, std::greater(),
                            [](auto each) { return each->second.used.peak; });
   std::for_each(smaller, past.end(), [&](auto each) { names.erase(each); });
   names_limit = 2 * names.size() + max_past_names / 2;
}

void
rmv_replay::set_name(rmv_resource &resource, std::string_view text)
{
   if (auto *old = std::exchange(resource.name, nullptr)) {
      old->second.used.bytes -= resource.size;
      old->second.count--;
   }
   if (text.empty())
      return;
   if (names.size() >= names_limit)
      forget_small_names();
   resource.name = &*names.try_emplace(std::string(1, resource.type).append(text)).first;
   resource.name->second.used.add(resource.size, last_ticks);
   resource.name->second.count++;
}

uint32_t
rmv_replay::resolve(uint32_t id) const
{
   const auto found = correlations.find(id);
   return found == correlations.end() ? id : found->second;
}

void
rmv_replay::name(uint32_t id, std::string_view text, uint64_t ticks)
{
   text = text.substr(0, std::min(text.find('\0'), rmv::max_name_size));
   rmv_resource *resource = find(resolve(id));
   if (!resource) {
      if (early_names.size() == max_past_names)
         early_names.clear();
      early_names[id] = text;
   } else if (ticks >= resource->name_ticks) {
      // Of two names at one time, the viewer shows the first.
      resource->name_ticks = ticks + 1;
      set_name(*resource, text);
   }
}

void
rmv_replay::correlate(uint32_t id, uint32_t correlation)
{
   if (rmv_resource *resource = find(id)) {
      correlations.erase(std::exchange(resource->correlation, correlation));
      correlations[correlation] = id;
      if (const auto early = early_names.extract(correlation))
         set_name(*resource, early.mapped());
   }
}

// Direct3D makes a heap for a resource, or a buffer for a heap, that the application never sees.
void
rmv_replay::hide_implicit(uint32_t id, bool its_heap)
{
   id = resolve(id);
   if (its_heap) {
      const rmv_resource *resource = find(id);
      const rmv_allocation *memory = resource ? allocation_of(*resource) : nullptr;
      id = memory ? memory->heap_id : 0;
   }
   if (id)
      destroy(id);
}

void
rmv_replay::userdata(const token_stream &from)
{
   using kinds = rmv::userdata;
   const std::string_view payload = from.token.substr(kinds::bytes);
   const auto require = [&](size_t size) {
      if (payload.size() < size)
         throw_corrupt(from.bytes.offset(), "user data is too short for its kind");
   };
   const auto last_id = [](std::string_view bytes) {
      return from_bytes<uint32_t>(bytes.substr(bytes.size() - 4));
   };

   switch (get(from.token.data(), kinds::kind)) {
   case kinds::name:
      require(4);
      return name(last_id(payload), payload.substr(0, payload.size() - 4), from.ticks);
   case kinds::delayed_name: {
      require(12);
      const std::string_view named = payload.substr(0, payload.size() - 8);
      const auto delay = from_bytes<uint64_t>(payload.substr(named.size()));
      return name(last_id(named), named.substr(0, named.size() - 4),
                  from.ticks - std::min(delay, from.ticks));
   }
   case kinds::correlation:
      require(8);
      return correlate(from_bytes<uint32_t>(payload), last_id(payload));
   case kinds::implicit:
      require(4);
      return hide_implicit(last_id(payload), false);
   case kinds::delayed_implicit: {
      require(12);
      const auto kind = from_bytes<uint8_t>(payload.substr(12));
      marks_implicit_heaps |= kind == kinds::implicit_heap || kind == kinds::implicit_resource;
      return hide_implicit(from_bytes<uint32_t>(payload), kind == kinds::implicit_heap);
   }
   }
}

std::vector<const rmv_resource *>
rmv_replay::live_resources() const
{
   std::vector<const rmv_resource *> result;
   for (const auto &[id, each] : resources)
      result.push_back(&each);
   for (const rmv_resource &each : shadowed)
      result.push_back(&each);
   std::ranges::sort(result, {}, &rmv_resource::serial);
   return result;
}

} // namespace drvtrace::tools
