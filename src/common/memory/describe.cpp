#include "common/memory/describe.hpp"

#include <bit>
#include <numeric>

namespace drvtrace::memory {
namespace {

struct describer {
   rmv::token<56> token;
   bool exact = true;

   [[gnu::always_inline]] void put(rmv::field where, uint64_t value)
   {
      exact &= value <= where.max();
      token.set(where, std::min(value, where.max()));
   }
};

uint32_t
last_of(uint32_t count)
{
   return std::max(count, 1u) - 1;
}

unsigned
log2_of(uint32_t value)
{
   return std::bit_width(value | 1) - 1;
}

void
describe_image(describer &out, const drvtrace_image_info &info, uint64_t size)
{
   using rmv::image;
   // The viewer asserts that a partially resident image has a heap, which ours have not.
   out.put(image::flags, info.flags & ~image::partially_resident);
   out.put(image::usage, info.usage);
   out.put(image::dimensionality, last_of(info.dimensions));
   out.put(image::last_x, last_of(info.width));
   out.put(image::last_y, last_of(info.height));
   out.put(image::last_z, last_of(info.depth));
   out.put(image::format, info.format);
   out.put(image::levels, last_of(info.levels) + 1);
   out.put(image::last_layer, last_of(info.layers));
   out.put(image::log2_samples, log2_of(info.samples));
   out.put(image::log2_fragments, std::min(log2_of(info.samples), 3u));
   out.put(image::tiling, !info.linear);
   out.put(image::log2_base_alignment, log2_of(info.alignment));
   out.put(image::presentable, info.presentable);
   out.put(image::size, size);
   out.put(image::log2_alignment, log2_of(info.alignment));
}

// Returns the number of entries. The viewer has room for eight, so the largest are kept.
unsigned
describe_pool(describer &out, const drvtrace_descriptor_pool_info &info)
{
   using rmv::descriptor_pool;
   std::array<uint8_t, DRVTRACE_DESCRIPTOR_TYPES> types;
   std::iota(types.begin(), types.end(), 0);
   std::ranges::sort(types, {}, [&](uint8_t type) { return std::pair(-info.counts[type], type); });

   unsigned entries = 0;
   for (; entries < rmv::max_pool_entries && info.counts[types[entries]]; entries++) {
      out.put(descriptor_pool::type(entries), types[entries]);
      out.put(descriptor_pool::count(entries), info.counts[types[entries]]);
   }
   out.exact &= !info.counts[types[entries]];
   out.put(descriptor_pool::max_sets, info.max_sets);
   out.put(descriptor_pool::entries, entries);
   return entries;
}

void
describe_command_buffer(describer &out, const drvtrace_command_buffer_info &info)
{
   using rmv::command_allocator;
   const uint64_t sizes[] = {info.command_size, info.data_size, info.scratch_size};
   for (unsigned i = 0; i < std::size(sizes); i++) {
      out.put(command_allocator::heap(i), info.heap);
      out.put(command_allocator::size(i), sizes[i]);
      out.put(command_allocator::chunk_size(i), sizes[i]);
   }
}

} // namespace

bool
describe(const drvtrace_resource_info &info, description &result)
{
   using rmv::resource_create;
   describer out;
   drvtrace_resource_type type = info.type;
   unsigned entries = 0;

   switch (type) {
   case DRVTRACE_RESOURCE_IMAGE:
      describe_image(out, info.image, info.size);
      break;
   case DRVTRACE_RESOURCE_BUFFER:
      out.put(rmv::buffer::flags, info.buffer.flags);
      out.put(rmv::buffer::usage, info.buffer.usage);
      out.put(rmv::buffer::size, info.size);
      break;
   case DRVTRACE_RESOURCE_HEAP:
      out.put(rmv::heap::size, info.size);
      out.put(rmv::heap::page_size, 1);
      break;
   case DRVTRACE_RESOURCE_PIPELINE:
      out.put(rmv::pipeline::internal, info.internal);
      out.put(rmv::pipeline::hash_high, info.pipeline.hash[1]);
      out.put(rmv::pipeline::hash_low, info.pipeline.hash[0]);
      out.put(rmv::pipeline::stages, info.pipeline.stages);
      out.put(rmv::pipeline::ngg, info.pipeline.ngg);
      break;
   case DRVTRACE_RESOURCE_DESCRIPTOR_POOL:
      entries = describe_pool(out, info.descriptor_pool);
      break;
   case DRVTRACE_RESOURCE_COMMAND_BUFFER:
      describe_command_buffer(out, info.command_buffer);
      break;
   case DRVTRACE_RESOURCE_EVENT:
      out.put(rmv::one_byte_description, info.event_is_device_only);
      break;
   case DRVTRACE_RESOURCE_BORDER_COLORS:
      out.put(rmv::one_byte_description, info.border_color_count);
      break;
   case DRVTRACE_RESOURCE_QUERY_POOL:
      out.put(rmv::one_byte_description, info.query_type & 3);
      break;
   case DRVTRACE_RESOURCE_TIMESTAMP_POOL:
      break;
   default:
      type = DRVTRACE_RESOURCE_MISC;
   }

   result.token =
      out.token.set(rmv::token_type, resource_create::type)
         .set(resource_create::owner, info.internal ? rmv::driver_owner : 0)
         .set(resource_create::commit, info.sparse ? resource_create::virtual_commit : 0)
         .set(resource_create::resource_type, type);
   result.size = resource_create::bytes + rmv::resource_kinds[type].description_size +
                 entries * rmv::descriptor_pool::entry_size;
   return out.exact;
}

} // namespace drvtrace::memory
