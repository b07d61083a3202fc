// Splits the streams of an .rmv file into tokens, and merges them by time.
#pragma once

#include "common/memory/rmv_format.hpp"
#include "drvtrace/memory.h"
#include "tools/rmv/container.hpp"

namespace drvtrace::tools {

class token_stream {
public:
   token_stream(input_file &file, const rmv_stream &stream)
      : file(&file), bytes(file, stream.extents), version(stream.version)
   {
   }

   // Returns false at the end. The token lasts until the next call, and rmv::get may read past it.
   bool advance()
   {
      bytes.skip(token.size());
      std::string_view ahead = bytes.peek(longest_fixed_part + slack);
      if (ahead.empty())
         return false;
      const size_t size = measure(with_slack(ahead, longest_fixed_part));
      if (size + slack > ahead.size()) [[unlikely]] {
         ahead = bytes.peek(size + slack);
         if (size > ahead.size()) {
            file->mark_cut();
            return false;
         }
      }
      token = {with_slack(ahead, size), size};
      keep_time();
      return true;
   }

   input_file *file;
   byte_stream bytes;
   int version;
   std::string_view token;
   uint64_t ticks = 0;
   uint32_t hertz = 0;

private:
   static constexpr size_t longest_fixed_part = 16, slack = 9;

   const char *with_slack(std::string_view ahead, size_t size)
   {
      if (size + slack <= ahead.size()) [[likely]]
         return ahead.data();
      padded = ahead;
      padded.resize(size + slack);
      return padded.data();
   }

   size_t measure_create(const char *start)
   {
      using namespace rmv;
      const uint64_t type = get(start, resource_create::resource_type);
      if (type >= std::size(resource_kinds))
         throw_corrupt(bytes.offset(), "a resource is of no known type");
      size_t size = resource_create::bytes + resource_kinds[type].description_size;
      if (type == DRVTRACE_RESOURCE_DESCRIPTOR_POOL)
         size += descriptor_pool::entry_size * get(start, descriptor_pool::entries);
      return size - (type == DRVTRACE_RESOURCE_IMAGE && version < 16);
   }

   size_t measure(const char *start)
   {
      using namespace rmv;
      const unsigned type = get(start, token_type);
      if (token.empty() && type != timestamp::type) [[unlikely]]
         throw_corrupt(bytes.offset(), "a stream does not start with a timestamp");
      if (type == resource_create::type)
         return measure_create(start);
      if (!token_sizes[type])
         throw_corrupt(bytes.offset(), "a token is of no known type");
      if (type == userdata::type)
         return userdata::bytes + get(start, userdata::payload_size);
      return token_sizes[type] +
             (type == time_delta::type ? get(start, time_delta::count_size) : 0);
   }

   void keep_time()
   {
      using namespace rmv;
      const unsigned type = get(token.data(), token_type);
      if (has_inline_delta(type)) {
         ticks += get(token.data(), inline_delta) * ticks_per_unit;
      } else if (type == time_delta::type) {
         const uint64_t mask = (uint64_t(1) << 8 * (token.size() - time_delta::bytes)) - 1;
         ticks += (get(token.data(), time_delta::units) & mask) * ticks_per_unit;
      } else if (type == timestamp::type) {
         ticks = get(token.data(), timestamp::units) * ticks_per_unit;
         hertz = hertz ? hertz : get(token.data(), timestamp::hertz);
         // Zero bytes read as timestamps.
         if (!get(token.data(), timestamp::hertz) && !ticks)
            throw_corrupt(bytes.offset(), "there are zeros in place of tokens");
      }
   }

   std::string padded;
};

// Calls `use(stream)` for each token. On a tie the present stream goes on, as in the viewer.
template <typename Use>
void
merge_tokens(std::vector<token_stream *> open, Use &&use)
{
   while (!open.empty()) {
      const auto first = std::ranges::min_element(open, {}, &token_stream::ticks);
      uint64_t until = UINT64_MAX;
      for (const token_stream *other : open)
         until = other == *first ? until : std::min(until, other->ticks);

      token_stream &stream = **first;
      bool more;
      do {
         use(stream);
         more = stream.advance();
      } while (more && stream.ticks <= until);
      if (!more)
         open.erase(first);
   }
}

} // namespace drvtrace::tools
